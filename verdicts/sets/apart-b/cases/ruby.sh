# shellcheck shell=bash disable=SC2154,SC2034 # `stage`, the servers and the cases share the variables.
# The members' club: Sinatra on Puma.

# Puma has eight threads and one process, so rendering uses one core.
case_shop_sinatra_threads_without_workers() {
    expect_bottleneck single-core 'puma* ruby*'
    advise_on_one_core
    cause 900 30
    unpinned
    start_club 8081 8 "CALENDAR_DAYS=$value"
    nginx_before 'server 127.0.0.1:8081;'
    load /calendar -c 8
}

# HAProxy still allows the three connections that an older server could take.
case_shop_sinatra_old_maxconn() {
    expect_bottleneck connection-pool haproxy
    advise_on_pool
    cause 3 100
    measures_next_limit
    unpinned
    use_partner 24ms
    start_club 8081 48 CALENDAR_DAYS=500
    haproxy_before "server a 127.0.0.1:8081 maxconn $value"
    warm_up /points -c 40
    load /points -c 40
}

# The loyalty scheme's API serves four calls at a time. Puma has threads to spare.
case_shop_sinatra_partner_is_full() {
    expect_bottleneck slow-backend '192.0.2.2:9100'
    advice_begins '192\.0\.2\.2|dependency|backend|cach|fewer calls'
    advice_avoids "$more_capacity"
    cause 4 400
    unpinned
    use_partner 30ms -slots "$value"
    start_club 8080 48
    load /points -c 26
}

# Joining locks the whole table of members, to rule out duplicates.
case_shop_sinatra_locks_members() {
    expect_bottleneck database-lock postgres
    advise_on_lock
    cause EXCLUSIVE 'ROW EXCLUSIVE'
    unpinned
    shop_postgres 0.011
    start_club 8080 20 "MEMBERS_LOCK=$value"
    warm_up /balance -c 16
    run_plan 'users: 16' '{get: /calendar}, {get: /join}, {get: /calendar}, {think: 10ms..30ms}'
}

# Healthy: nearly all of the time is spent in one query, and there are threads and connections to spare.
case_shop_sinatra_slow_balance_with_room() {
    expect_health
    unpinned
    shop_postgres 0.085
    start_club 8080 32
    load /balance -c 12 --warmup 1s
}
