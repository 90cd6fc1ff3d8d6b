# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Starts the parts of the appointment system. The apps read their settings from the environment, and listen on $PORT.

export PORT=8081
warm_seconds=0.5

# closed_load PATH USERS [OPTION...]
closed_load() {
    warm_up "$1" -c "$2" -d "$warm_seconds"
    load "$1" -c "${@:2}"
}

# open_load PATH RATE [OPTION...]: the warm-up is closed, so that it leaves no queue.
open_load() {
    warm_up "$1" -c 8 -d "$warm_seconds"
    load "$1" -r "${@:2}"
}

# start_insurer DELAY [SLOTS]: another organisation's API. It serves SLOTS requests at a time.
start_insurer() {
    serve "$built/insurer" -listen "$host:9000" -delay "$1" -slots "${2:-1000}"
    await_listener :9000
    export INSURER=$host:9000
}

start_booking() {
    serve "$built/booking"
    await_listener ":$PORT"
}

# start_appointments [JVM_OPTION...]: with the quick compiler alone, a short warm-up is enough.
start_appointments() {
    warm_seconds=1.5
    serve java -XX:TieredStopAtLevel=1 "$@" -cp "$built/classes:$built/jars/*" Appointments
    await_listener ":$PORT"
}

start_portal() {
    serve env NODE_ENV=production "NODE_PATH=$built/node_modules" node "$dir/apps/node/portal.js"
    await_listener ":$PORT"
}

# start_records WORKERS [OPTION...]
start_records() {
    serve /usr/bin/gunicorn --chdir "$dir/apps/python" --bind "$host:$PORT" --preload --workers "$@" records:app
    local master=$!
    await_listener ":$PORT"
    until (($(children_of "$master" | wc -w) >= $1)); do sleep 0.05; done
}

start_reminders() {
    serve /usr/bin/uvicorn --app-dir "$dir/apps/python" --port "$PORT" --no-access-log reminders:app
    await_listener ":$PORT"
}

# start_rota THREADS [OPTION...]: it listens on $dir/rota.sock too.
start_rota() {
    serve puma --environment production --bind "tcp://$host:$PORT" --bind "unix://$dir/rota.sock" \
        --threads "$1:$1" "${@:2}" "$dir/apps/ruby/config.ru"
    await_listener rota.sock
}

# start_reception CHILDREN: PHP-FPM behind nginx.
start_reception() {
    local php_options=(-d display_errors=0 -d zend_extension=opcache -d "session.save_path=$dir"
        -d extension=mysqlnd -d extension=pdo -d extension=pdo_mysql -d extension=pdo_pgsql)
    cp "$dir/apps/php/reception.php" "$dir/site/"
    start_php "$1" 'clear_env = no'
}

# nginx as most people set it up, with a new connection for each request: front_nginx [ADDRESS]
front_nginx() { server="location / { proxy_pass http://${1:-$host:$PORT}; }" start_nginx; }

front_nginx_with_keepalive() {
    http="upstream app { server $host:$PORT; keepalive 128; keepalive_requests 1000000; }" \
        server='location / { proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ""; }' start_nginx
}

front_caddy() {
    start_caddy "http://:8080 {
        reverse_proxy $host:$PORT {
            transport http {
                keepalive_idle_conns_per_host 256
            }
        }
    }"
}

# front_haproxy ['PORT [OPTION...]'...]: an argument for each server.
front_haproxy() {
    local config="listen clinic"$'\n'"bind $host:8080"$'\nbalance roundrobin\nhttp-reuse always' replica
    for replica in "${@:-$PORT}"; do config+=$'\n'"server app${replica%% *} $host:$replica"; done
    start_haproxy "$config"
}
