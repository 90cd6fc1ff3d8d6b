<?php
// Creates the tables and the first post: set-up.php WORDPRESS_FOLDER

const WP_INSTALLING = true;
$_SERVER['HTTP_HOST'] = '127.0.0.1:8080';

require "$argv[1]/wp-load.php";
require "$argv[1]/wp-admin/includes/upgrade.php";

add_filter('pre_wp_mail', '__return_true');
add_filter('pre_http_request', fn (): WP_Error => new WP_Error('offline'));
wp_install('Shop', 'app', 'app@example.com', false, user_password: 'app');
