# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# PHP-FPM behind nginx, with MariaDB.

# A page of 60 orders looks up each product with a query of its own, over a Unix socket.
case_php_n_plus_one() {
    expect_bottleneck chatty-backend php-fpm
    advice_on_round_trips
    cause orders orders-joined
    unpinned
    start_shop_mariadb
    start_php_shop 8
    load "/shop.php?page=$value" -c 12
}

# orders.customer has no index.
case_php_mariadb_missing_index() {
    expect_bottleneck 'slow-query target-cpu' mariadbd
    advice_on_a_query
    cause '' 'CREATE INDEX by_customer ON orders (customer)'
    start_shop_mariadb
    sql_mariadb <<<"$value"
    start_php_shop 8
    load '/shop.php?page=history' -c 16
}

# Each request spends 30 ms in SELECT SLEEP(), and there are workers to spare.
case_healthy_php_sleeping_query() {
    expect_health
    unpinned
    start_mariadb
    start_php_shop 24
    load '/shop.php?page=report' -c 12
}

# A new site's front page, at a rate far below its capacity.
case_healthy_wordpress() {
    expect_health
    needs php
    unpinned
    start_mariadb
    php "$dir/apps/wordpress/set-up.php" "$built/wordpress"
    server="location = / {
        fastcgi_param REQUEST_METHOD GET;
        fastcgi_param REQUEST_URI /;
        fastcgi_param SCRIPT_FILENAME $built/wordpress/index.php;
        fastcgi_pass unix:$dir/fpm.sock;
    }"
    start_php 8
    warm_up / -c 2 -n 10
    load / -r 16 -d 7
}
