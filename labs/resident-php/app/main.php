<?php

declare(strict_types=1);

require __DIR__ . '/Worker.php';
require __DIR__ . '/routes.php';

$tls = getenv('scheme') === 'https' ? ['local_cert' => getenv('cert'), 'local_pk' => getenv('key')] : null;

for ($forked = 0; $forked < (int) getenv('workers'); $forked++) {
    $pid = pcntl_fork();
    if ($pid === -1) {
        throw new RuntimeException('cannot fork a worker');
    }
    if ($pid === 0) {
        (new Worker('127.0.0.1:8787', $tls, routes()))->run();
    }
}

// A worker that is quietly replaced would hide a fault from the measurement.
pcntl_wait($status);
fwrite(STDERR, "a worker ended\n");
exit(1);
