<?php

declare(strict_types=1);

use Illuminate\Database\Capsule\Manager as Database;
use Illuminate\Database\Eloquent\Model;

require 'Illuminate/Database/autoload.php';

final class User extends Model
{
    public $timestamps = false;
}

function anyUserId(): int
{
    return mt_rand(1, 100_000);
}

/**
 * Each worker calls this for itself. It connects at its first query, and keeps the connection.
 *
 * @return array<string, Closure(): string>
 */
function routes(): array
{
    $database = new Database();
    $database->addConnection(['driver' => 'mysql', 'host' => '127.0.0.1', 'database' => 'lab', 'username' => 'lab']);
    $database->bootEloquent();
    $connection = $database->getConnection();

    return [
        '/hello' => fn (): string => 'hello world',
        '/wait' => function (): string {
            usleep(2000);
            return 'waited';
        },
        '/pdo' => function () use ($connection): string {
            // Prepared once, as only a resident process can. The builder and the ORM prepare for every query.
            static $select;
            $select ??= $connection->getPdo()->prepare('SELECT * FROM users WHERE id = ?');
            $select->execute([anyUserId()]);
            return json_encode($select->fetch(PDO::FETCH_ASSOC));
        },
        '/builder' => fn (): string => json_encode($connection->table('users')->find(anyUserId())),
        '/orm' => fn (): string => User::findOrFail(anyUserId())->toJson(),
    ];
}
