# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Python, with Flask on gunicorn and FastAPI on uvicorn.

# There are 2 sync workers behind nginx, and each request waits 15 ms.
case_gunicorn_workers() {
    expect_bottleneck worker-pool gunicorn
    advice_on_workers
    cause 2 16
    measures_next_limit
    PORT=8081 start_gunicorn --workers "$value"
    start_proxy 8081
    warm_up / -c 16 -d 2
    load '/?ms=15&kb=900' -c 24
}

# 4 threads can serve about 190 req/s, and 230 arrive.
case_gunicorn_threads_open_load() {
    expect_bottleneck worker-pool gunicorn
    advice_on_workers
    also not-steady
    cause 4 32 latency
    unpinned
    start_gunicorn --threads "$value"
    warm_up / -c 1 -n 10
    load '/?ms=20' -r 230
}

# Each request opens a connection to PostgreSQL.
case_gunicorn_new_connections() {
    expect_bottleneck upstream-connections 'gunicorn postgres'
    advice_begins 'keep|reuse|pool|persistent'
    advice_avoids "$more_capacity"
    cause /product-reconnecting /product
    unpinned
    start_shop_postgres
    PORT=8081 start_gunicorn --workers 4
    start_proxy 8081
    load "$value" -c 12
}

# A slow call is made while SQLite's write lock is held.
case_gunicorn_sqlite_lock() {
    expect_bottleneck database-lock gunicorn
    advice_on_a_lock
    cause /pay-in-transaction /pay
    unpinned
    /usr/bin/python3 -c 'import sqlite3
sqlite3.connect("ledger.db").executescript("PRAGMA journal_mode = WAL; CREATE TABLE payments (time)")'
    PORT=8081 start_gunicorn --workers 6
    start_proxy 8081
    warm_up /pay -c 6 -d 0.6
    load "$value?ms=8" -c 12
}

# An async handler uses a blocking database driver.
case_uvicorn_blocking_call() {
    expect_bottleneck blocked-event-loop uvicorn
    advice_on_blocking
    cause /report-on-the-loop /report
    unpinned
    start_postgres
    start_uvicorn
    load "$value?ms=10" -c 16
}
