# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# PHP-FPM behind nginx.

# start_php_site CHILDREN: unlike start_php, with Debian's php.ini, which loads the drivers and OPcache.
start_php_site() {
    local fpm=(/usr/sbin/php-fpm*)
    needs "${fpm[0]}"
    cp -p "$dir"/apps/php/*.php "$dir/site"
    cat >"$dir/fpm.conf" <<END
error_log = $dir/fpm-error.log
[www]
user = nobody
group = nogroup
listen = $dir/fpm.sock
listen.mode = 0666
pm = static
pm.max_children = $1
php_admin_value[session.save_path] = $dir
END
    serve "${fpm[0]}" --nodaemonize --fpm-config "$dir/fpm.conf"
    await_listener fpm.sock
    start_nginx
}

# add_customers COUNT [INDEX]
add_customers() {
    sql_mariadb <<<"CREATE TABLE customers (id int PRIMARY KEY, email varchar(60) ${2:+, $2})
        SELECT seq id, CONCAT('customer', seq, '@example.com') email FROM seq_1_to_$1"
}

# The column that customers are looked up by has no index.
case_php_customer_lookup() {
    expect_bottleneck 'slow-query target-cpu' mariadbd
    advice_begins 'index|quer|statement|explain'
    advice_avoids 'max_children|more (workers|connections)'
    cause '' 'KEY (email)'
    unpinned
    start_mariadb
    add_customers 70000 "$value"
    start_php_site 8
    load '/customer.php?persistent' -c 20
}

# Two causes: one account's requests take turns at its session file's lock, and their waiting takes all 7 children.
case_php_dashboard() {
    expect_bottleneck 'lock-contention database-lock' 'php-fpm*'
    advice_begins 'lock|session'
    advice_avoids 'max_children|(more|raise|increase) .{0,20}(cores|workers|children)'
    cause open closed
    measures_next_limit
    unpinned
    start_partner
    start_php_site 7
    load "/dashboard.php?session=$value" -c 19 -H 'Cookie: PHPSESSID=dashboard0123456789abcdefg'
}

# Each call hashes its API token with bcrypt, on a server with one core.
case_php_api_token() {
    expect_bottleneck target-cpu 'php-fpm*'
    advice_begins 'cpu|cores|profil|cach|cheaper|less work|--explain'
    advice_avoids 'max_children|more (workers|children)'
    cause bcrypt sha256 latency
    start_redis
    start_php_site 6
    load "/token.php?hash=$value" -r 80
}

# Each request opens a connection to MariaDB, as PHP usually does. At this rate that costs next to nothing.
case_php_short_connections() {
    expect_health
    unpinned
    start_mariadb
    add_customers 1000 'KEY (email)'
    start_php_site 10
    warm_up /customer.php -c 4 -d 0.5
    load /customer.php -r 90
}
