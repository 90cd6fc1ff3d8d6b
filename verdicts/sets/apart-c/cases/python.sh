# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The records service, which is Flask on gunicorn, and the reminders service, which is FastAPI on uvicorn.

# gunicorn has 3 synchronous workers, which mostly wait for the database.
case_clinic_python_few_workers() {
    expect_bottleneck worker-pool gunicorn
    advises_workers
    cause 3 22
    measures_next_limit
    unpinned
    start_postgres
    start_records "$value"
    front_nginx
    closed_load '/history?ms=18&render=2.5' 40
}

# An `async def` route calls psycopg2, which blocks.
case_clinic_python_blocking_driver() {
    expect_bottleneck blocked-event-loop uvicorn
    advises_unblocking
    cause /due-blocking /due latency
    unpinned
    start_postgres
    start_reminders
    front_haproxy
    open_load "$value" 95
}

# SQLite's write lock is held while the insurer is asked. There are more workers than users.
case_clinic_python_sqlite_writer() {
    expect_bottleneck database-lock gunicorn
    advises_shorter_lock
    cause /check-in-locked /check-in
    unpinned
    sqlite3 "$dir/arrivals.db" 'PRAGMA journal_mode = WAL; CREATE TABLE arrivals (patient INTEGER)' >/dev/null
    start_insurer 9ms
    ARRIVALS=$dir/arrivals.db start_records 10
    front_nginx
    closed_load "$value" 7
}

# Appointments have no index on the patient.
case_clinic_python_missing_index() {
    expect_bottleneck 'slow-query target-cpu' postgres
    advises_query
    cause id patient
    unpinned
    start_postgres
    sql_postgres <<<"CREATE UNLOGGED TABLE appointments AS SELECT n AS id, n % 40000 AS patient FROM generate_series(1, 220000) n;
        CREATE INDEX ON appointments ($value); VACUUM ANALYZE appointments"
    start_records 2 --threads 8
    front_caddy
    closed_load /appointments 9
}

# One worker has 8 threads, which share the interpreter's lock while they render.
case_clinic_python_threads_for_cpu() {
    expect_bottleneck single-core gunicorn
    advice_begins 'process|worker|instance|replica|copies'
    cause 1 4
    measures_next_limit
    unpinned
    start_records "$value" --threads 8
    front_nginx
    closed_load '/letter?render=7' 18
}

# The query is slow, nginx connects for each request, and half of the workers are free.
case_clinic_healthy_spare_workers() {
    expect_health
    unpinned
    start_postgres
    start_records 12
    front_nginx
    closed_load '/history?ms=45&render=1' 6
}

# Waiting-room screens hold long polls open on one event loop.
case_clinic_healthy_long_polls() {
    expect_health
    unpinned
    start_reminders
    front_haproxy
    closed_load /next-call 130 --warmup 1.5
}
