# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The members' service on gunicorn, and bookings on uvicorn.

# Three sync workers wait for an address check, and more requests arrive than they can serve.
case_library_address_workers() {
    expect_bottleneck worker-pool gunicorn
    advice_begins 'workers|threads'
    advice_avoids 'more (cores|cpu)'
    cause 3 12 latency
    unpinned
    start_partner 55
    start_members 8081 --workers "$value"
    server="location / { proxy_pass http://$host:8081; }" start_nginx
    load /address -r 72
}

# The index is on email, and the query asks for lower(email).
case_library_member_lookup() {
    expect_bottleneck 'slow-query target-cpu' postgres
    advice_begins 'quer|statement|index|postgres'
    cause email 'lower(email)'
    unpinned
    start_postgres
    sql_postgres <<<"CREATE TABLE members AS
        SELECT id, 'Reader' || id || '@library.example' AS email FROM generate_series(1, 70000) id;
        CREATE INDEX ON members ($value); ANALYZE members"
    start_members 8080 --workers 2 --threads 4
    load /member -c 8
}

# SQLite's write lock is held while the card is checked with the partner.
case_library_visit_transaction() {
    expect_bottleneck database-lock gunicorn
    advice_begins 'lock|transaction|sqlite|writ'
    advice_avoids 'more (cores|cpu|threads|workers)'
    cause inside before
    unpinned
    seed_visits
    start_partner 22
    start_members 8080 --workers 10
    load "/visit?check=$value" -c 8
}

# An async route calls a blocking driver.
case_library_rooms_blocking_driver() {
    expect_bottleneck blocked-event-loop 'uvicorn python*'
    advice_begins 'block|event loop|async|synchronous'
    advice_avoids 'more (cores|cpu)'
    cause direct thread
    reaches_next_limit
    unpinned
    start_postgres
    start_events
    load "/rooms?ms=26&call=$value" -c 20
}

# Sync workers wait for a slow call, and over half of them are free.
case_library_healthy_spare_workers() {
    expect_health
    unpinned
    start_partner 60
    start_members 8081 --workers 12
    server="location / { proxy_pass http://$host:8081; }" start_nginx
    warm_up /address -r 75
    load /address -r 75
}

# The blocking driver runs in threads, of which few are in use.
case_library_healthy_threaded_driver() {
    expect_health
    unpinned
    start_postgres
    start_events
    warm_up '/rooms?ms=1&call=thread' -c 8 -n 40
    load '/rooms?ms=130&call=thread' -r 50
}

# Several processes read one SQLite file.
case_library_healthy_sqlite_readers() {
    expect_health
    unpinned
    seed_visits
    start_members 8081 --workers 3 --threads 4
    start_caddy ":8080 {
        reverse_proxy $host:8081
    }"
    warm_up /visitors -r 170
    load /visitors -r 170
}
