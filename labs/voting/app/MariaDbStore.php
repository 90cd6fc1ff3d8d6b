<?php

declare(strict_types=1);

/** Like the full Tarantool page, it connects over TCP and logs in for every request. */
final class MariaDbStore implements Store
{
    private readonly PDO $database;

    public function __construct()
    {
        $this->database = new PDO('mysql:host=127.0.0.1;dbname=voting', 'voting', 'voting');
    }

    public function saveSession(string $id, int $time, string $address, string $userAgent): void
    {
        $this->query(
            'INSERT INTO sessions VALUES (?, ?, ?, ?) ON DUPLICATE KEY UPDATE time = VALUES(time)',
            [$id, $time, $address, $userAgent],
        );
    }

    public function hasSession(string $id): bool
    {
        return $this->query('SELECT 1 FROM sessions WHERE id = ?', [$id]) !== [];
    }

    public function bestEntries(int $count): array
    {
        return $this->query("SELECT id, title, rating FROM entries ORDER BY rating DESC LIMIT $count", []);
    }

    private function query(string $sql, array $values): array
    {
        $statement = $this->database->prepare($sql);
        $statement->execute($values);
        return $statement->fetchAll(PDO::FETCH_NUM);
    }
}
