<?php
// The public catalogue.

function redis(): Redis
{
    $redis = new Redis();
    $redis->pconnect('127.0.0.1');
    return $redis;
}

function basket(): string
{
    $redis = redis();
    return json_encode($_GET['find'] === 'keys' ? $redis->keys('basket:42:*') : $redis->sMembers('basket:42'));
}

function title(): string
{
    $redis = redis();
    $redis->incr('views');
    $redis->expire('views', 60);
    return $redis->get('copy:' . random_int(1, 500));
}

// A MyISAM table is locked whole for an update. The sleep stands for the slow part of that statement.
function pay_fine(): string
{
    $database = new mysqli('p:127.0.0.1', 'app', 'app', 'app');
    $database->query('UPDATE fines SET paid = paid + 1 + SLEEP(0.014) WHERE card = ' . random_int(1, 2000));
    return 'paid';
}

function sign_in(): string
{
    return password_hash('1234', PASSWORD_BCRYPT, ['cost' => (int) $_GET['cost']]);
}

echo match ($_GET['page']) {
    'basket' => basket(),
    'title' => title(),
    'fine' => pay_fine(),
    'sign-in' => sign_in(),
};
