<?php

declare(strict_types=1);

/** Gives a page of the same size without a query. Handed a connection, it shows what connecting alone costs. */
final class StubStore implements Store
{
    public function __construct(private readonly ?Iproto $unusedConnection = null)
    {
    }

    public function saveSession(string $id, int $time, string $address, string $userAgent): void
    {
    }

    public function hasSession(string $id): bool
    {
        return false;
    }

    public function bestEntries(int $count): array
    {
        return array_fill(0, $count, [10000, 'Placeholder', 10000]);
    }
}
