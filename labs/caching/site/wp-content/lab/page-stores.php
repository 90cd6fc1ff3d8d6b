<?php

// Where whole pages are kept, by their path and query.

declare(strict_types=1);

namespace Lab;

interface PageStore
{
    public function get(string $uri): ?string;

    public function put(string $uri, string $html): void;

    public function forget(string $uri): void;
}

final class ApcuPages implements PageStore
{
    public function get(string $uri): ?string
    {
        return apcu_fetch("page:$uri") ?: null;
    }

    public function put(string $uri, string $html): void
    {
        apcu_store("page:$uri", $html);
    }

    public function forget(string $uri): void
    {
        apcu_delete("page:$uri");
    }
}

/** Has its own connection, because a hit is served before WordPress opens one. */
final class DatabasePages implements PageStore
{
    private \mysqli $database;

    public function __construct()
    {
        [$host, $socket] = explode(':', DB_HOST, 2);
        $this->database = new \mysqli($host, DB_USER, DB_PASSWORD, DB_NAME, socket: $socket);
    }

    public function get(string $uri): ?string
    {
        return $this->database->execute_query('SELECT html FROM pages WHERE uri = ?', [$uri])->fetch_column() ?: null;
    }

    public function put(string $uri, string $html): void
    {
        $this->database->execute_query('REPLACE INTO pages VALUES (?, ?)', [$uri, $html]);
    }

    public function forget(string $uri): void
    {
        $this->database->execute_query('DELETE FROM pages WHERE uri = ?', [$uri]);
    }
}

function page_store(): PageStore
{
    return match (LAB_PAGE_CACHE) {
        'apcu' => new ApcuPages(),
        'database' => new DatabasePages(),
    };
}
