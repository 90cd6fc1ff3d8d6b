<?php
// A small store on MariaDB's Unix socket. The query's `page` chooses what it does.

declare(strict_types=1);

function column(mysqli $database, string $query): array
{
    return array_column($database->query($query)->fetch_all(), 0);
}

$database = new mysqli('p:localhost', 'app', 'app', 'app', socket: getenv('SCRATCH') . '/mariadb.sock');

echo json_encode(match ($_GET['page']) {
    'orders' => array_map(
        fn (string $id): array => column($database, "SELECT name FROM products WHERE id = $id"),
        column($database, 'SELECT product FROM orders ORDER BY id DESC LIMIT 60'),
    ),
    'orders-joined' => column(
        $database,
        'SELECT STRAIGHT_JOIN name FROM orders JOIN products ON products.id = product ORDER BY orders.id DESC LIMIT 60',
    ),
    'history' => column($database, 'SELECT id FROM orders WHERE customer = ' . random_int(0, 9999)),
    // Stands for a query that waits for storage.
    'report' => column($database, 'SELECT SLEEP(0.03)'),
});
