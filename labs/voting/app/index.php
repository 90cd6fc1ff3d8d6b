<?php

// GET / records a visit and lists the best-rated entries. GET /session?id=… reads a visit back.

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    require __DIR__ . "/$class.php";
});

function openStore(string $name): Store
{
    return match ($name) {
        'tarantool' => new TarantoolStore(Iproto::connect(persistent: false)),
        'tarantool-persistent' => new TarantoolStore(Iproto::connect(persistent: true)),
        'connect-only' => new StubStore(Iproto::connect(persistent: false)),
        'stub' => new StubStore(),
        'mariadb' => new MariaDbStore(),
    };
}

function randomUuid(): string
{
    $hex = bin2hex(random_bytes(16));
    $hex[12] = '4';
    $hex[16] = '89ab'[hexdec($hex[16]) % 4];
    return implode('-', sscanf($hex, '%8s%4s%4s%4s%12s'));
}

function showFrontPage(Store $store): void
{
    $id = $_COOKIE['session'] ?? null;
    if (!is_string($id) || strlen($id) !== 36) {
        $id = randomUuid();
    }
    $store->saveSession($id, time(), $_SERVER['REMOTE_ADDR'], $_SERVER['HTTP_USER_AGENT'] ?? '');
    $entries = $store->bestEntries(9);
    setcookie('session', $id);
    require __DIR__ . '/page.php';
}

function showSession(Store $store, string $id): void
{
    $found = $store->hasSession($id);
    http_response_code($found ? 200 : 404);
    header('Content-Type: text/plain');
    echo $found ? $id : 'No such session', "\n";
}

try {
    $store = openStore($_SERVER['STORE']);
    if ($_SERVER['DOCUMENT_URI'] === '/session') {
        showSession($store, $_GET['id'] ?? '');
    } else {
        showFrontPage($store);
    }
} catch (RuntimeException $failure) {
    // Never 200 or 404: the crash test would take those for a write that was acknowledged, or lost.
    http_response_code(503);
    header('Content-Type: text/plain');
    echo $failure->getMessage(), "\n";
}
