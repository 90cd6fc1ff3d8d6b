<?php
// WordPress with no cron, no updates and no calls but to the shop's partner.

define('DB_NAME', 'app');
define('DB_USER', 'app');
define('DB_PASSWORD', 'app');
define('DB_HOST', getenv('WORDPRESS_DB_HOST') ?: '127.0.0.1');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', 'http://127.0.0.1:8080');
define('WP_SITEURL', WP_HOME);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('WP_ACCESSIBLE_HOSTS', '192.0.2.2');
$table_prefix = 'wp_';

require_once ABSPATH . 'wp-settings.php';
