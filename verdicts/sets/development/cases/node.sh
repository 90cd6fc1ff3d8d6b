# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Node, with Express, pg and ioredis.

# The pool has 2 connections.
case_node_pool() {
    expect_bottleneck connection-pool node
    advice_on_a_pool
    cause 2 24
    measures_next_limit
    unpinned
    start_postgres
    POOL=$value start_node
    warm_up /report?ms=0 -c 24
    load '/report?ms=10&kb=500' -c 24
}

# A handler runs a tool with execFileSync.
case_node_blocking_call() {
    expect_bottleneck blocked-event-loop node
    advice_on_blocking
    cause /invoice-sync /invoice
    unpinned
    start_node
    load "$value?ms=25" -c 12
}

# A cart's items are found with KEYS, among 100,000 keys.
case_node_redis_keys() {
    expect_bottleneck 'slow-query single-core' redis-server
    advice_on_a_query
    cause /cart-by-keys /cart
    unpinned
    start_redis
    redis-cli -s "$dir/redis.sock" eval "for n = 1, 100000 do redis.call('SET', 'session:' .. n, n) end" 0
    start_node
    load "$value" -c 16
}

# Every order updates one product's row, and does other work before it commits.
case_node_postgres_row_lock() {
    expect_bottleneck database-lock postgres
    advice_on_a_lock
    cause 1 1000
    unpinned
    start_shop_postgres
    POOL=10 start_node
    load "/reserve?ms=5&products=$value" -c 24
}

# Latencies vary widely, and no request waits for another.
case_healthy_node_varied_latency() {
    expect_health
    unpinned
    start_node
    warm_up '/search?ms=1' -c 8 -n 1000
    load '/search?ms=30' -c 24
}
