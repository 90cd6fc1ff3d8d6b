# shellcheck shell=bash disable=SC2154,SC2034 # `stage`, the servers and the cases share the variables.
# The shop's WordPress site, and the kiosks' status page.

# OPcache is off, so each request compiles WordPress.
case_shop_wordpress_without_opcache() {
    expect_bottleneck target-cpu apache2
    advise_on_cpu
    cause off on
    unpinned
    wordpress_database
    start_mod_php "$built/wordpress" 12 "php_admin_flag opcache.enable $value"
    warm_up / -c 2 -n 6
    load / -c 6
}

# Two causes: three PHP-FPM children wait for a plugin's exchange rates, and with more of them the cores fill.
case_shop_wordpress_plugin_waits() {
    expect_bottleneck worker-pool 'php-fpm*'
    advise_on_workers
    cause 3 30
    measures_next_limit
    unpinned
    use_partner 70ms
    wordpress_database
    start_wordpress_fpm "$value"
    nginx_for_wordpress
    warm_up '/?rates' -c 1 -n 2
    load '/?rates' -c 28 --warmup 1s
}

# A plugin counts the tickets of four days by meta_value, which has no index.
case_shop_wordpress_counts_postmeta() {
    expect_bottleneck 'slow-query target-cpu' mariadbd
    advise_on_query
    cause post_id 'meta_value(16)'
    unpinned
    wordpress_database
    sql_mariadb <<END
CREATE INDEX tickets ON wp_postmeta ($value);
INSERT INTO wp_postmeta (post_id, meta_key, meta_value) SELECT seq, '_ticket_day', seq DIV 50 FROM seq_1_to_70000;
ANALYZE TABLE wp_postmeta;
END
    start_wordpress_fpm 8
    start_caddy ":8080 {
        bind 127.0.0.1
        root * $built/wordpress
        php_fastcgi 127.0.0.1:9000
    }"
    warm_up '/?sold=7' -c 2 -n 10
    load '/?sold=7' -c 7
}

# All kiosks share one session, whose file PHP keeps locked for the whole request.
case_shop_php_kiosks_share_session() {
    expect_bottleneck lock-contention apache2
    advice_begins 'lock|session'
    advice_avoids "$more_capacity"
    cause open closed-early
    measures_next_limit
    unpinned
    use_partner 12ms
    SESSION=$value start_mod_php "$dir/apps/php" 30
    load /kiosk.php -c 20 -H 'Cookie: PHPSESSID=foyer0123456789abcdefghijk'
}

# Healthy: a feed, with many queries and a new database connection for each request, at a quiet hour.
case_shop_wordpress_quiet_hour() {
    expect_health
    unpinned
    wordpress_database
    start_wordpress_fpm 8
    nginx_for_wordpress
    warm_up '/?feed=rss2' -c 2 -n 24
    load '/?feed=rss2' -r 18 -d 7
}
