<?php

declare(strict_types=1);

const DB_NAME = 'wordpress';
const DB_USER = 'wordpress';
const DB_PASSWORD = '';
const DB_CHARSET = 'utf8mb4';
const DB_COLLATE = '';
define('DB_HOST', 'localhost:' . dirname(__DIR__) . '/mariadb/socket');
$table_prefix = 'wp_';

const WP_HOME = 'http://127.0.0.1:8080';
const WP_SITEURL = WP_HOME;
const WP_DEFAULT_THEME = 'twentytwentythree';
const WP_HTTP_BLOCK_EXTERNAL = true;
const DISABLE_WP_CRON = true;
// By default the cookies' names depend on a setting that does not exist until seed.php has run.
const COOKIEHASH = 'lab';

// servers/web chooses the caches through the environment.
define('LAB_PAGE_CACHE', getenv('page_cache') ?: 'off');
define('LAB_OBJECT_CACHE', getenv('object_cache') === 'on');
define('LAB_VARNISH', getenv('varnish') === 'on');
define('WP_CACHE', LAB_PAGE_CACHE !== 'off');

require_once ABSPATH . 'wp-settings.php';
