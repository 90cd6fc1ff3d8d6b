<?php

// A comment purges the pages that could show it: its post and the front page.

declare(strict_types=1);

namespace Lab;

function purge(string $uri): void
{
    if (WP_CACHE) {
        page_store()->forget($uri);
    }
    // Varnish comes last, or it could refill itself from the stale page behind it.
    if (LAB_VARNISH) {
        wp_remote_request(WP_HOME . $uri, ['method' => 'PURGE']);
    }
}

add_action('comment_post', function (int $comment): void {
    purge('/?p=' . get_comment($comment)->comment_post_ID);
    purge('/');
});

// A few accounts stand for many people, so they comment more often than WordPress allows.
add_filter('comment_flood_filter', '__return_false', 20);
