<?php
// WordPress on the case's MariaDB, with nothing that calls out.

const DB_NAME = 'app';
const DB_USER = 'app';
const DB_PASSWORD = 'app';
const DB_HOST = '127.0.0.1';
const WP_HOME = 'http://127.0.0.1:8080';
const WP_SITEURL = WP_HOME;
const AUTOMATIC_UPDATER_DISABLED = true;
const DISABLE_WP_CRON = true;
const WP_HTTP_BLOCK_EXTERNAL = true;

$table_prefix = 'wp_';

defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
