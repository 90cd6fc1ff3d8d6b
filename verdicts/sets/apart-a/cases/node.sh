# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Node, with Express, node-postgres and ioredis.

# start_storefront PORT
start_storefront() {
    needs node "$built/partner"
    serve env "NODE_PATH=$built/node_modules" NODE_ENV=production node "$dir/apps/node/storefront.js" "$1"
    await_listener ":$1" 0
}

# A handler runs curl with execFileSync.
case_storefront_locate() {
    expect_bottleneck blocked-event-loop node
    advice_begins 'block|sync|event loop'
    advice_avoids 'more (cores|cpu)'
    cause shell async
    unpinned
    start_partner
    start_storefront 8080
    planted_seconds=6
    load "/locate/$value" -c 7
}

# A list of 35 orders fetches each order's customer with a query of its own.
case_storefront_order_history() {
    expect_bottleneck chatty-backend node
    advice_begins 'batch|join|fewer|round.trip|N\+1|combine|one (query|statement|call)'
    cause lazy joined
    unpinned
    start_postgres
    sql_postgres <<'END'
CREATE TABLE customers AS SELECT id, 'Customer ' || id AS name FROM generate_series(1, 2000) id;
CREATE TABLE orders AS SELECT id, 1 + id * 37 % 2000 AS customer FROM generate_series(1, 9000) id;
ALTER TABLE customers ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id);
ANALYZE customers, orders;
END
    start_storefront 8080
    warm_up "/orders/$value" -c 8 -d 1.5
    load "/orders/$value" -c 8
}

# A cart's items are found with KEYS, in a Redis that also holds 120,000 sessions.
case_storefront_cart() {
    expect_bottleneck 'slow-query single-core' redis-server
    advice_begins 'command|KEYS|SCAN|slowlog|quer|statement'
    advice_avoids 'more (cores|workers|threads)'
    cause keys set
    unpinned
    start_redis --enable-debug-command local
    redis-cli -s "$dir/redis.sock" <<'END'
DEBUG POPULATE 120000 session
MSET cart:42:tea 1 cart:42:cups 6
SADD cart-items:42 tea cups
END
    start_storefront 9001
    start_nginx_in_front
    load "/cart/$value" -c 14
}

# Equal replicas with a long tail of cache misses, each with a connection that waits in BLPOP for ever.
case_storefront_feed() {
    expect_health
    unpinned
    start_redis
    start_partner
    export CONSUME_JOBS=1
    start_storefront 9001
    start_storefront 9002
    start_haproxy "listen storefront
        bind $host:8080
        balance roundrobin
        server one $host:9001 maxconn 100
        server two $host:9002 maxconn 100"
    warm_up /feed -c 40 -d 2
    load /feed -r 220 --warmup 1s
}
