# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The public catalogue on nginx and PHP-FPM.

# A member's basket is found with KEYS.
case_library_basket_keys() {
    expect_bottleneck 'slow-query single-core' redis-server
    advice_begins 'command|quer|keys|redis'
    advice_avoids 'more (workers|children)'
    cause keys set
    unpinned
    start_redis
    seed_redis 110000 copy
    seed_redis 3 basket:42
    redis-cli -s "$dir/redis.sock" sadd basket:42 basket:42:{1..3}
    start_opac 16
    load "/opac.php?page=basket&find=$value" -c 11
}

# The table of fines is MyISAM, so each update locks all of it.
case_library_fines_table_lock() {
    expect_bottleneck database-lock mariadbd
    advice_begins 'lock|transaction|innodb'
    advice_avoids 'more (cores|cpu|workers|children)'
    cause MyISAM InnoDB
    unpinned
    start_mariadb
    sql_mariadb <<<"CREATE TABLE fines (card INT PRIMARY KEY, paid INT) ENGINE=$value
        SELECT seq AS card, 0 AS paid FROM seq_1_to_2000"
    start_opac 20
    load '/opac.php?page=fine' -c 13
}

# Hashing PINs takes both cores.
case_library_sign_in_hash() {
    expect_bottleneck target-cpu 'php-fpm*'
    advice_begins 'cpu|cores|profil|--explain'
    advice_avoids 'more (workers|children)|max_children'
    cause 9 5
    unpinned
    start_opac 6
    load "/opac.php?page=sign-in&cost=$value" -c 15
}

# Many more users than workers, who read between pages. A page makes three round trips to Redis.
case_library_healthy_browsing() {
    expect_health
    unpinned
    start_redis
    seed_redis 500 copy
    start_opac 8
    run_plan 'users: 45' "{get: /small}, {get: '/opac.php?page=title'}, {think: 250ms}"
}
