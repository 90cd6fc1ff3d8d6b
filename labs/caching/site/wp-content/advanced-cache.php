<?php

// The page cache. WordPress runs this file before it loads most of itself.

declare(strict_types=1);

namespace Lab;

require __DIR__ . '/lab/page-stores.php';

/** Only the front page and posts, for strangers. servers/varnish.vcl has the same rule. */
function is_cacheable(): bool
{
    return $_SERVER['REQUEST_METHOD'] === 'GET'
        && preg_match('~^/(\?p=\d+)?$~', $_SERVER['REQUEST_URI'])
        && !str_contains($_SERVER['HTTP_COOKIE'] ?? '', 'wordpress_logged_in_');
}

function serve_or_record(PageStore $pages, string $uri): void
{
    $html = $pages->get($uri);
    if ($html !== null) {
        header('X-Cache: HIT');
        exit($html);
    }
    ob_start(function (string $html) use ($pages, $uri): string {
        if (http_response_code() === 200) {
            $pages->put($uri, $html);
        }
        return $html;
    });
}

header('X-Cache: MISS');
if (is_cacheable()) {
    serve_or_record(page_store(), $_SERVER['REQUEST_URI']);
}
