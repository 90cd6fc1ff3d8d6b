# shellcheck shell=bash disable=SC2154,SC2034 # `stage`, the servers and the cases share the variables.
# The back office on Django, and travel offers on aiohttp.

# The list of orders loads each order's event with a query of its own.
case_shop_django_event_for_each_order() {
    expect_bottleneck chatty-backend gunicorn
    advise_on_round_trips
    cause lazy joined
    unpinned
    shop_postgres
    add_orders 500
    start_backoffice 3 "ORDERS=$value"
    warm_up /latest_orders -c 9
    load /latest_orders -c 9
}

# A search that ignores case cannot use the index on the address.
case_shop_django_search_ignores_index() {
    expect_bottleneck 'slow-query target-cpu' postgres
    advise_on_query
    cause id 'upper(email)'
    unpinned
    shop_postgres
    add_orders 80000
    sql_postgres <<<"CREATE INDEX ON orders ($value); ANALYZE orders"
    start_backoffice 5
    warm_up /find_orders -c 5
    load /find_orders -c 14
}

# CONN_MAX_AGE is left at 0, so each request logs in to PostgreSQL.
case_shop_django_connects_for_each_request() {
    expect_bottleneck upstream-connections gunicorn
    advise_on_reuse
    cause 0 600
    unpinned
    shop_postgres
    start_backoffice 4 "CONN_MAX_AGE=$value"
    warm_up /event -c 4
    load /event -c 11
}

# The confirmation is mailed inside the transaction, which holds SQLite's one write lock.
case_shop_django_mails_in_transaction() {
    expect_bottleneck database-lock gunicorn
    advise_on_lock
    cause in-transaction afterwards
    unpinned
    use_partner 14ms
    shop_sqlite
    start_backoffice 6 "MAIL=$value"
    warm_up /event -c 6
    load /sell -c 10
}

# nginx chooses a replica by the client's address, and all clients come through one proxy.
case_shop_waitress_sticky_by_address() {
    expect_bottleneck uneven-backends 'waitress* python* *:8081 *:8082 *:8083'
    expect_evidence '808[123]'
    advice_begins 'balanc|spread|distribut|even|hash|sticky|least|replica'
    advice_avoids "^$more_cores"
    cause 'ip_hash;' ''
    unpinned
    use_partner 38ms
    start_waitresses 8081 8082 8083
    nginx_before "$value server 127.0.0.1:8081; server 127.0.0.1:8082; server 127.0.0.1:8083;"
    load /delivery -c 12
}

# A handler calls the railway's blocking SDK, and requests arrive faster than that allows.
case_shop_aiohttp_blocking_sdk() {
    expect_bottleneck blocked-event-loop 'python*'
    advise_on_event_loop
    cause blocking async latency
    unpinned
    use_partner 19ms
    start_travel 8081 "CLIENT=$value"
    caddy_before 8081
    load /train -r 62
}

# Healthy: most requests hit a cache, and the others wait a hundred times as long for three calls.
case_shop_aiohttp_cache_misses() {
    expect_health
    unpinned
    use_partner 130ms
    start_travel 8080
    load /hotels -r 300 --warmup 1s
}

# Healthy: several processes write to one SQLite file in short transactions, and no connection is kept open.
case_shop_django_short_sqlite_writes() {
    expect_health
    unpinned
    use_partner 14ms
    shop_sqlite
    start_backoffice 6
    warm_up /sell -c 6
    load /sell -r 75
}
