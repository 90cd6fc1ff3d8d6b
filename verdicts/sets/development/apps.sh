# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Starts the apps of this set: one small shop in each language, and the pricing service that the shops call.
# They read their settings from the environment, and listen on $PORT.

export PORT=8080 PRICING=http://127.0.0.1:9000 SCRATCH=$dir
export PGHOST=127.0.0.1 PGUSER=app PGPASSWORD=app PGDATABASE=app PGSSLMODE=disable

# start PROGRAM ARGUMENT...
start() {
    needs "$1"
    serve "$@"
    await_listener ":$PORT"
}

# start_pricing [PORT]
start_pricing() { HOST=$host PORT=${1:-9000} start "$built/pricing"; }

start_go() { start "$built/shop"; }

# start_tomcat [JVM_OPTION...]: the quick compiler alone is warm after a second.
start_tomcat() { start java -XX:TieredStopAtLevel=1 -Dhttp.maxConnections=200 -cp "$built/java:$built/java/*" "$@" Shop; }

start_node() { NODE_PATH=$built/node_modules NODE_ENV=production start node "$dir/apps/node/shop.js"; }

# start_gunicorn OPTION...
start_gunicorn() { start gunicorn --preload --chdir "$dir/apps/python" --bind "$host:$PORT" "$@" flask_shop:app; }

start_uvicorn() { start uvicorn --app-dir "$dir/apps/python" --port "$PORT" --no-access-log fastapi_shop:app; }

# start_puma THREADS
start_puma() { start puma --environment production --threads "$1:$1" --bind "tcp://$host:$PORT" "$dir/apps/ruby/config.ru"; }

# start_php_shop CHILDREN
start_php_shop() {
    cp "$dir"/apps/php/*.php "$dir/site"
    start_php "$1"
}
php_options=(-d extension=mysqlnd -d extension=mysqli -d zend_extension=opcache)

# start_proxy PORT...: nginx, in front of the servers on those ports.
start_proxy() {
    http="upstream app { $(printf "server $host:%s; " "$@") keepalive 128; }"
    server="location / { proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ''; }"
    start_nginx
}

start_shop_postgres() { start_postgres && sql_postgres <"$dir/apps/sql/postgres.sql"; }

start_shop_mariadb() { start_mariadb && sql_mariadb <"$dir/apps/sql/mariadb.sql"; }
