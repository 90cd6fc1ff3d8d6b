# shellcheck shell=bash disable=SC2154,SC2034 # `stage`, the servers and the cases share the variables.
# The storefront: Fastify, pg and ioredis.

redis_script() { redis-cli -s "$dir/redis.sock" eval "$1" 0 >/dev/null; }

# The print command is run with execFileSync.
case_shop_fastify_prints_synchronously() {
    expect_bottleneck blocked-event-loop node
    advise_on_event_loop
    cause sync async
    unpinned
    start_storefront 8080 "PRINT=$value"
    load /print -c 7
}

# One process formats and sorts the whole programme for each request.
case_shop_fastify_formats_programme() {
    expect_bottleneck single-core node
    advise_on_one_core
    cause fresh cached
    unpinned
    start_storefront 8081 "PROGRAMME=$value"
    nginx_before 'server 127.0.0.1:8081;'
    warm_up /programme -c 18
    load /programme -c 18
}

# A basket's items are found with KEYS.
case_shop_fastify_basket_by_keys() {
    expect_bottleneck 'slow-query single-core' redis-server
    advise_on_query
    cause keys set
    unpinned
    start_redis
    redis_script "for i = 1, 90000 do redis.call('set', 'basket:' .. i .. ':1', 'seat') end
        redis.call('sadd', 'basket-items:4242', 'basket:4242:1')"
    start_storefront 8080 "BASKET=$value"
    warm_up /basket -c 12
    load /basket -c 12
}

# The seat map awaits one GET for each of seventy seats.
case_shop_fastify_get_for_each_seat() {
    expect_bottleneck chatty-backend node
    advise_on_round_trips
    cause singly together
    unpinned
    start_redis
    redis_script "for i = 0, 69 do redis.call('set', 'seat:' .. i, 'free') end"
    start_storefront 8080 "SEATS=$value"
    warm_up /seats -c 5
    load /seats -c 5
}

# Two causes: PgBouncer's pool of four, and then the driver's pool of fourteen.
case_shop_fastify_pool_behind_pool() {
    expect_bottleneck connection-pool pgbouncer
    advise_on_pool
    cause 4 40
    measures_next_limit
    unpinned
    shop_postgres 0.018
    start_pgbouncer "$value"
    start_storefront 8081 "DB_URL=$pgbouncer_url" DB_POOL=14
    caddy_before 8081
    warm_up /balance -c 32
    load /balance -c 32
}

# Healthy: many visitors who mostly think, through four tiers and two small pools.
case_shop_fastify_browsing_visitors() {
    expect_health
    unpinned
    shop_postgres 0.012
    start_pgbouncer 10
    start_storefront 8081 "DB_URL=$pgbouncer_url"
    caddy_before 8081
    warm_up /event -c 10
    run_plan 'users: 90, warmup: 1s' '{get: /event}, {think: 100ms..700ms}, {get: /balance}, {think: 100ms..700ms}'
}
