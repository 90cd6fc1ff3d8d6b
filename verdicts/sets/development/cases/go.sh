# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Go, with net/http and database/sql.

# A mutex is held during a call to another service.
case_go_mutex() {
    expect_bottleneck lock-contention shop
    advice_on_a_lock
    cause /quote-locked /quote
    measures_next_limit
    unpinned
    start_pricing
    start_go
    load "$value?ms=4&kb=600" -c 32
}

# One step of three takes a mutex.
case_go_mutex_in_a_plan() {
    expect_bottleneck lock-contention shop
    advice_on_a_lock
    cause /audit-locked /audit
    unpinned
    start_pricing
    start_go
    run_plan 'users: 24' "{get: /home}, {get: '/quote?ms=5'}, {get: $value}"
}

# SetMaxOpenConns is 3.
case_go_pool() {
    expect_bottleneck connection-pool shop
    advice_on_a_pool
    cause 3 40
    measures_next_limit
    unpinned
    start_postgres
    POOL=$value start_go
    warm_up '/report?ms=10' -c 40 -n 200
    load '/report?ms=10&kb=800' -c 40
}

# A pool of 2 allows about 170 req/s, and a mutex after it about 400.
case_go_pool_before_a_mutex() {
    expect_bottleneck connection-pool shop
    advice_on_a_pool
    cause 2 24
    measures_next_limit
    unpinned
    start_postgres
    POOL=$value start_go
    load '/checkout?ms=10' -c 24
}

# A page of 40 orders looks up each product with a query of its own, over TCP.
case_go_n_plus_one() {
    expect_bottleneck chatty-backend shop
    advice_on_round_trips
    cause /orders /orders-joined
    unpinned
    start_shop_postgres
    POOL=16 start_go
    load "$value" -c 12
}

# orders.customer has no index.
case_go_postgres_missing_index() {
    expect_bottleneck 'slow-query target-cpu' postgres
    advice_on_a_query
    cause '' 'CREATE INDEX ON orders (customer)'
    unpinned
    start_shop_postgres
    sql_postgres <<<"$value"
    POOL=10 start_go
    load /history -c 16
}

# The service that the shop calls has 3 threads.
case_go_full_dependency() {
    expect_bottleneck 'worker-pool slow-backend' gunicorn
    advice_begins 'gunicorn|worker|thread'
    advice_avoids '(more|add)[^,;]* (cores?|CPUs?)|(give|in|of) shop'
    cause 3 32
    unpinned
    PORT=9000 start_gunicorn --threads "$value"
    start_go
    load '/quote?ms=15' -c 24
}

# The service that the shop calls serves 4 requests at once, on a machine that is not watched.
case_go_full_dependency_unseen() {
    expect_bottleneck slow-backend '192.0.2.2:9000'
    advice_begins '192\.0\.2\.2|watch|backend|dependency'
    advice_avoids '(give|in|of) shop'
    cause 4 64
    unpinned
    SLOTS=$value unseen start_pricing
    PRICING=http://$far:9000 start_go
    load '/quote?ms=15' -c 32
}

# The dependency takes 40 ms, however many call it.
case_healthy_go_slow_dependency() {
    expect_health
    unpinned
    start_pricing
    start_go
    load '/quote?ms=40' -c 24
}

# About 10 of the pool's 20 connections are in use.
case_healthy_go_half_used_pool() {
    expect_health
    unpinned
    start_postgres
    POOL=20 start_go
    warm_up '/report?ms=20' -c 20 -n 100
    load '/report?ms=20' -r 450 --arrivals poisson
}

# Another app on the machine, with a database that scans a table, gets traffic from the moment that the load begins.
case_healthy_unrelated_app() {
    expect_health
    needs wrk
    unpinned
    start_shop_postgres
    PORT=8090 start_go
    start_node
    warm_up '/search?ms=5' -c 8 -n 500
    echo 'function delay() return 8 end' >"$dir/delay.lua"
    after 0.2 wrk -t 1 -c 1 -d 5 -s "$dir/delay.lua" "http://$host:8090/history"
    load '/search?ms=5' -r 200
}
