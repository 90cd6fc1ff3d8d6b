# shellcheck shell=bash disable=SC2154,SC2034 # `stage`, the servers and the cases share the variables.
# Billing: Jetty and HikariCP.

mariadb_ledger=-Dledger.url=jdbc:mariadb://127.0.0.1/app
postgres_ledger=-Dledger.url=jdbc:postgresql://127.0.0.1/app

# Invoices are registered with the tax office inside a synchronized block, to keep their numbers in order.
case_shop_jetty_invoices_in_order() {
    expect_bottleneck lock-contention java
    advise_on_lock
    cause true false
    measures_next_limit
    unpinned
    use_partner 7ms
    start_billing 8080 "-Dinvoices.in.order=$value" -Ddocument.kb=300
    warm_up /invoice -c 26 -d 2
    load /invoice -c 26
}

# Two causes: a pool of three connections, and then Jetty's few threads.
case_shop_jetty_small_pool_and_few_threads() {
    expect_bottleneck connection-pool java
    advise_on_pool
    cause 3 40
    measures_next_limit
    unpinned
    shop_mariadb 0.022
    start_billing 8081 "$mariadb_ledger" "-Dledger.pool=$value" -Dthreads=14
    nginx_before 'server 127.0.0.1:8081;'
    warm_up /balance -c 30 -d 2
    load /balance -c 30
}

# Jetty's threads were cut to twelve, and each refund waits for the bank.
case_shop_jetty_few_threads() {
    expect_bottleneck worker-pool java
    advise_on_workers
    cause 12 200
    measures_next_limit
    unpinned
    use_partner 55ms
    start_billing 8081 "-Dthreads=$value" -Ddocument.kb=250
    haproxy_before 'server a 127.0.0.1:8081'
    warm_up /refund -c 80
    load /refund -c 80 --warmup 1s
}

# The cache of customers has grown until it nearly fills the heap.
case_shop_jetty_cache_fills_heap() {
    expect_bottleneck garbage-collection java
    advice_begins 'heap|xmx|allocat|garbage|collector|memory'
    advice_avoids "$more_capacity"
    cause 64m 512m
    unpinned
    start_billing 8080 -XX:+UseSerialGC "-Xms$value" "-Xmx$value" -Dcustomers=440000
    warm_up /mailing -c 10 -d 2
    load /mailing -c 10
}

# A timer reloads the price list under its write lock, and every request stands still meanwhile.
case_shop_jetty_price_reload() {
    expect_doubt server-stalls
    advice_begins 'rate|open|-r\b|stall|pause'
    cause true false
    unpinned
    use_partner 750ms
    shop_postgres 0.006
    start_billing 8080 "$postgres_ledger" "-Dprices.reload.in.place=$value" -Dprices.reload.ms=900
    warm_up /price -c 6 -d 2
    load /price -c 6 -d "$((2 * $(seconds) - 1))"
}

# Healthy: a fixed pool has all of its connections open, and about a third of them in use.
case_shop_jetty_pool_partly_used() {
    expect_health
    unpinned
    shop_mariadb 0.035
    start_billing 8080 "$mariadb_ledger" -Dledger.pool=20
    warm_up /balance -c 20 -d 3
    load /balance -r 190 --arrivals poisson --seed 3
}
