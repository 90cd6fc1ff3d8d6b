<?php

// Installs WordPress with 20 posts and 10 members, and prints the members' login cookies as CSV.

declare(strict_types=1);

const WP_INSTALLING = true;
$_SERVER['HTTP_HOST'] = '127.0.0.1:8080';
require __DIR__ . '/wordpress/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

// The installer would send mail, and call the site to see whether it has pretty links.
add_filter('pre_wp_mail', '__return_true');
add_filter('pre_http_request', fn (): WP_Error => new WP_Error('offline'));
wp_install('Caching lab', 'admin', 'admin@example.invalid', false, '', wp_generate_password());
wp_installing(false);

$options = [
    'permalink_structure' => '',
    'comment_previously_approved' => 0,
    'comments_notify' => 0,
    'show_avatars' => 0,
    // A post shows five comments at most, so that writes do not make its page ever heavier.
    'page_comments' => 1,
    'comments_per_page' => 5,
];
foreach ($options as $name => $value) {
    update_option($name, $value);
}

$paragraph = '<!-- wp:paragraph --><p>' . str_repeat('A ship may be loaded up to its line. ', 15) . '</p><!-- /wp:paragraph -->';
foreach (range(101, 120) as $id) {
    wp_insert_post([
        'import_id' => $id,
        'post_title' => "Voyage $id",
        'post_content' => str_repeat($paragraph, 6),
        'post_status' => 'publish',
        'post_author' => 1,
    ]);
}

echo "cookie\n";
foreach (range(1, 10) as $number) {
    $member = wp_create_user("member$number", wp_generate_password(), "member$number@example.invalid");
    $cookie = wp_generate_auth_cookie($member, time() + DAY_IN_SECONDS, 'logged_in');
    echo LOGGED_IN_COOKIE, '=', rawurlencode($cookie), "\n";
}
