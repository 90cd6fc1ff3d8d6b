<?php
// An API that hashes the caller's token, and counts its calls in Redis.

declare(strict_types=1);

$token = 'an example token';
$digest = $_GET['hash'] === 'bcrypt' ? password_hash($token, PASSWORD_BCRYPT, ['cost' => 8]) : hash('sha256', $token);
$redis = new Redis();
$redis->pconnect('127.0.0.1');
echo json_encode(['digest' => $digest, 'calls' => $redis->incr('calls')]);
