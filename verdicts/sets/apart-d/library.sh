# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Starts the apps of a public library's lending system.

planted_seconds=3 fixed_seconds=1

# A rate that is compared with a prediction needs a longer run.
reaches_next_limit() { measures_next_limit && fixed_seconds=2; }

# start_partner DELAY_MS [SLOTS]: another organisation's service, on port 9000.
start_partner() {
    serve node "$dir/apps/partner.js" "$@"
    await_listener :9000
}

# start_lending PORT [FLAG...]
start_lending() {
    serve "$built/lending" -listen "$host:$1" "${@:2}"
    await_listener ":$1"
}

# start_circulation [JVM_OPTION...]
start_circulation() {
    serve java -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp "$built/classes:$built/jars/*" "$@" Circulation
    await_listener :8080
}

start_kiosk() {
    serve env "PARTNER=${far:-$host}" node "$dir/apps/kiosk.js"
    await_listener :8080
}

# The workers of gunicorn load the app after the port is open, unless it is preloaded.
# start_members PORT OPTION...
start_members() {
    serve gunicorn --chdir "$dir/apps" --preload --bind "$host:$1" "${@:2}" members:app
    await_listener ":$1" 0.4
}

start_events() {
    serve /usr/bin/uvicorn --app-dir "$dir/apps" --port 8080 --no-access-log events:app
    await_listener :8080
}

# start_holds THREADS
start_holds() {
    serve puma --environment production --threads "$1:$1" --bind "tcp://$host:8080" "$dir/apps/holds.ru"
    await_listener :8080
}

# start_opac CHILDREN
start_opac() {
    php_options=(-d extension=mysqlnd -d extension=mysqli -d extension=igbinary -d extension=redis)
    cp "$dir/apps/opac.php" "$dir/site"
    start_php "$1"
}

# seed_redis COUNT PREFIX
seed_redis() {
    redis-cli -s "$dir/redis.sock" eval "for i = 1, $1 do redis.call('set', '$2:' .. i, 'on shelf') end" 0
}

seed_branches() {
    sql_postgres <<<'CREATE TABLE branches AS SELECT id, 0 AS holds FROM generate_series(1, 1000) id;
        ALTER TABLE branches ADD PRIMARY KEY (id); ANALYZE branches'
}

seed_visits() {
    /usr/bin/python3 - "$dir/visits.db" <<'END'
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE visits (id INTEGER PRIMARY KEY, card INTEGER)")
db.close()
END
}
