# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The booking service: net/http and database/sql.

# The HTTP client's MaxConnsPerHost is 4.
case_clinic_go_client_limit() {
    expect_bottleneck connection-pool booking
    advises_connections
    cause 4 200
    measures_next_limit
    unpinned
    start_insurer 25ms
    INSURER_CONNECTIONS=$value start_booking
    front_caddy
    closed_load '/cover?kb=1200' 48
}

# GOMAXPROCS=1 is left over from a smaller machine.
case_clinic_go_one_processor() {
    expect_bottleneck single-core booking
    advises_parallelism
    cause 1 2
    measures_next_limit
    unpinned
    GOMAXPROCS=$value start_booking
    front_haproxy
    closed_load '/referral?kb=3500' 14
}

# All bookings take their number from one row, which stays locked while the insurer is asked.
case_clinic_go_ticket_counter() {
    expect_bottleneck database-lock postgres
    advises_shorter_lock
    cause 1 2000
    measures_next_limit
    unpinned
    start_postgres
    sql_postgres <<<'CREATE TABLE counters (id int PRIMARY KEY, ticket int);
        INSERT INTO counters SELECT n, 0 FROM generate_series(0, 1999) n; ANALYZE'
    start_insurer 6ms
    COUNTERS=$value start_booking
    front_haproxy
    closed_load '/book?kb=1100' 28
}

# The insurer, on another machine, serves 6 requests at a time. The local database is quick.
case_clinic_go_full_insurer() {
    expect_bottleneck slow-backend '192.0.2.2:9000'
    advice_begins '192\.0\.2\.2|dependency|back ?end|upstream|cache'
    advice_avoids '^(add|raise|increase|use) (more |the )?(workers|threads|cores|cpu|pool)'
    cause 6 200
    unpinned
    unseen start_insurer 22ms "$value"
    start_postgres
    start_booking
    front_nginx_with_keepalive
    closed_load /admit 36
}

# nginx opens a connection for each request to a route that does almost nothing.
case_clinic_go_no_upstream_keepalive() {
    expect_bottleneck upstream-connections 'nginx booking'
    advises_reuse
    cause front_nginx front_nginx_with_keepalive
    start_booking
    "$value"
    closed_load /hours 32
}

# The insurer, on another machine, takes 300 ms at any load.
case_clinic_healthy_distant_insurer() {
    expect_health
    unpinned
    unseen start_insurer 300ms
    start_booking
    front_caddy
    closed_load '/cover?kb=100' 45 --warmup 1
}

# A new release gets a tenth of the requests on purpose, and is as quick as the others.
case_clinic_healthy_canary() {
    expect_health
    unpinned
    start_insurer 12ms
    for port in 8081 8082 8083; do PORT=$port start_booking; done
    front_haproxy '8081 weight 9' '8082 weight 9' '8083 weight 2'
    open_load '/cover?kb=200' 400
}
