# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Python, with FastAPI under uvicorn and Flask under gunicorn.

# start_accounts PORT CONNECTIONS
start_accounts() {
    needs uvicorn
    serve env "POOL=$2" uvicorn --app-dir "$dir/apps/python" --host "$host" --port "$1" --no-access-log accounts:app
    await_listener ":$1"
}

# An `async def` handler uses a blocking driver.
case_accounts_balance() {
    expect_bottleneck blocked-event-loop uvicorn
    advice_begins 'block|sync|event loop'
    advice_avoids 'more (cores|cpu)|index'
    cause psycopg2 asyncpg latency
    unpinned
    start_postgres
    start_accounts 8080 10
    load "/balance/$value" -r 90
}

# The welcome mail is sent inside SQLite's write transaction.
case_signups_welcome_mail() {
    expect_bottleneck database-lock gunicorn
    advice_begins 'lock|transaction|sqlite|writ'
    advice_avoids '(more|raise|increase) .{0,20}(cores|workers|threads)'
    cause before-commit after-commit
    unpinned
    needs gunicorn sqlite3
    sqlite3 "$dir/signups.db" 'PRAGMA journal_mode = WAL; CREATE TABLE signups (id INTEGER PRIMARY KEY, email TEXT)'
    start_partner
    serve env "DATABASE=$dir/signups.db" "MAIL=$value" gunicorn --chdir "$dir/apps/python" --bind "$host:9001" \
        --workers 3 --threads 6 signups:app
    await_listener :9001
    start_nginx_in_front
    warm_up /signups -m POST -c 9
    load /signups -m POST -c 9
}

# Fifty long polls share three connections to PostgreSQL, which each needs for a moment only.
case_accounts_long_polls() {
    expect_health
    unpinned
    start_postgres
    start_accounts 9001 3
    start_caddy "http://$host:8080 {
        reverse_proxy $host:9001 {
            transport http {
                keepalive_idle_conns_per_host 200
            }
        }
    }"
    load /notifications -c 50 --warmup 1s -d 5
}
