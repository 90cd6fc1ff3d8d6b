<?php

// The object cache. While this file defines nothing, WordPress uses its own, which lasts for one request.

declare(strict_types=1);

if (LAB_OBJECT_CACHE) {
    require __DIR__ . '/lab/apcu-objects.php';
}
