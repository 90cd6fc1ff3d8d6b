<?php
// Fills an empty database: php setup.php WORDPRESS_FOLDER

define('WP_INSTALLING', true);
$_SERVER['HTTP_HOST'] = '127.0.0.1:8080';

// Replaces WordPress's own, which sends mail.
function wp_new_blog_notification(): void
{
}

require $argv[1] . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

add_filter('pre_http_request', fn () => new WP_Error('offline', 'The setup makes no calls.'));
wp_install('Ticket shop', 'editor', 'editor@example.org', false);
