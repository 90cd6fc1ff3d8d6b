<?php

declare(strict_types=1);

final class TarantoolStore implements Store
{
    // The numbers that servers/seed.lua gives its spaces, indexes and fields.
    private const ENTRIES = 600;
    private const SESSIONS = 601;
    private const BY_ID = 0;
    private const BY_RATING = 1;
    private const TIME_FIELD = 1;

    public function __construct(private readonly Iproto $tarantool)
    {
    }

    public function saveSession(string $id, int $time, string $address, string $userAgent): void
    {
        $this->tarantool->upsert(self::SESSIONS, [$id, $time, $address, $userAgent], [['=', self::TIME_FIELD, $time]]);
    }

    public function hasSession(string $id): bool
    {
        return $this->tarantool->select(self::SESSIONS, self::BY_ID, Iproto::EQUAL, [$id], 1) !== [];
    }

    public function bestEntries(int $count): array
    {
        return $this->tarantool->select(self::ENTRIES, self::BY_RATING, Iproto::DESCENDING, [], $count);
    }
}
