<?php

declare(strict_types=1);

/** What the page asks of a database. A database that fails throws RuntimeException. */
interface Store
{
    public function saveSession(string $id, int $time, string $address, string $userAgent): void;

    public function hasSession(string $id): bool;

    /** @return list<array{int, string, int}> The number, title and rating of each, best first. */
    public function bestEntries(int $count): array;
}
