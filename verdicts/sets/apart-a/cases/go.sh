# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Go, with net/http and database/sql.

# start_orders PORT [OPTION...]
start_orders() {
    needs "$built/orders"
    serve "$built/orders" -listen "$host:$1" "${@:2}"
    await_listener ":$1" 0
}

# Five connections to PostgreSQL, each idle in a transaction while the payment provider answers.
case_orders_checkout() {
    expect_bottleneck connection-pool orders
    advice_begins 'pool|connections|MaxOpenConns|transaction'
    advice_avoids 'more (cores|cpu)|max_connections|index'
    cause 5 70
    measures_next_limit
    unpinned
    start_postgres
    sql_postgres <<<'CREATE TABLE payments (id serial PRIMARY KEY, cents int)'
    start_partner
    start_orders 8080 -pool "$value" -partner-ms 26
    warm_up /checkout -c 64
    load /checkout -c 64
}

# A service on another host can answer 200 req/s, and is sent 270. Its caller has no limit of its own.
case_orders_shipping_quote() {
    expect_bottleneck slow-backend 192.0.2.2:9100
    advice_begins '192\.0\.2\.2|dependency|backend'
    cause 6 60 latency
    unpinned
    unseen start_partner -capacity "$value"
    start_orders 8080 -partner "$far:9100" -partner-ms 29
    load /quote -r 270 --arrivals poisson --seed 4
}

# Caddy takes three replicas in turn, and the second one's dependency is in a distant region.
case_orders_three_replicas() {
    expect_bottleneck uneven-backends 'orders* *:9002'
    expect_evidence 9002
    advice_begins '9002|replica|instance|backend|least|balanc'
    advice_avoids 'more (cores|cpu|workers)'
    cause 130 16
    unpinned
    start_partner
    start_orders 9001 -partner-ms 16
    start_orders 9002 -partner-ms "$value"
    start_orders 9003 -partner-ms 16
    start_caddy "http://$host:8080 {
        reverse_proxy $host:9001 $host:9002 $host:9003 {
            lb_policy round_robin
        }
    }"
    load /quote -c 18
}

# Every two seconds the price list is downloaded under its write lock, and all requests stand still.
case_orders_price_refresh() {
    expect_doubt server-stalls
    advice_begins 'stall|pause|stand|stop|open|rate|-r\b'
    cause in-place swap
    unpinned
    planted_seconds=7 fixed_seconds=3
    start_partner
    start_orders 8080 -refresh "$value" -partner-ms 12
    sleep 0.7
    load /price -c 10
}

# Every request waits a quarter of a second for a dependency that has room for many more.
case_orders_distant_partner() {
    expect_health
    unpinned
    start_partner
    start_orders 9001 -partner-ms 240
    start_nginx_in_front
    load /quote -c 48 --warmup 1s
}
