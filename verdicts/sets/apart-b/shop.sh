# shellcheck shell=bash disable=SC2154,SC2034 # `stage`, the servers and the cases share the variables.
# Starts the parts of a ticket shop. Each app takes its faults as NAME=VALUE arguments.

# start_partner PORT OPTION...
start_partner() {
    serve "$built/partner" -listen "$host:$1" "${@:2}"
    await_listener ":$1" 0
}

# use_partner DELAY OPTION...: another company's API, which cannot be watched. Call it before other servers.
use_partner() {
    unseen start_partner 9100 -delay "$@"
    export PARTNER_URL=http://$far:9100/
}

# shop_postgres [SECONDS]: balance() takes about that long without using CPU, as a query that reads a remote disk does.
shop_postgres() {
    start_postgres
    sql_postgres <<END
CREATE TABLE events AS SELECT id, 'Concert ' || id AS name, 0 AS sold FROM generate_series(1, 2000) id;
ALTER TABLE events ADD PRIMARY KEY (id);
CREATE TABLE members (id serial PRIMARY KEY, credit int);
CREATE FUNCTION balance(member int) RETURNS int LANGUAGE sql
    AS 'SELECT member FROM pg_sleep(${1:-0} * (0.8 + random() * 0.4))';
ANALYZE events;
END
}

# add_orders COUNT
add_orders() {
    sql_postgres <<END
CREATE TABLE orders AS
    SELECT id, 1 + id % 2000 AS event_id, 'fan' || id || '@example.org' AS email FROM generate_series(1, $1) id;
ALTER TABLE orders ADD PRIMARY KEY (id);
CREATE INDEX ON orders (email);
ANALYZE orders;
END
}

# shop_mariadb [SECONDS]: the same.
shop_mariadb() {
    start_mariadb
    sql_mariadb <<END
CREATE TABLE events (id int PRIMARY KEY) SELECT seq AS id, concat('Concert ', seq) AS name, 0 AS sold FROM seq_1_to_2000;
CREATE FUNCTION balance(member int) RETURNS int RETURN member + sleep(${1:-0} * (0.8 + rand() * 0.4));
END
}

shop_sqlite() {
    export SQLITE_FILE=$dir/shop.db
    sqlite3 "$SQLITE_FILE" >/dev/null <<'END'
PRAGMA journal_mode = WAL;
CREATE TABLE events (id INTEGER PRIMARY KEY, name TEXT, sold INTEGER);
INSERT INTO events SELECT value, 'Concert ' || value, 0 FROM generate_series(1, 2000);
END
}

postgres_url='postgres://app:app@127.0.0.1:5432/app?sslmode=disable'
pgbouncer_url=postgres://app:app@127.0.0.1:6432/app

# start_pgbouncer POOL_SIZE
start_pgbouncer() {
    needs pgbouncer
    echo '"app" "app"' >"$dir/pgbouncer.users"
    cat >"$dir/pgbouncer.ini" <<END
[databases]
app = host=127.0.0.1
[pgbouncer]
listen_addr = 127.0.0.1
unix_socket_dir =
auth_type = scram-sha-256
auth_file = $dir/pgbouncer.users
pool_mode = transaction
default_pool_size = $1
END
    serve pgbouncer --quiet --user postgres "$dir/pgbouncer.ini"
    await_listener :6432
}

# start_boxoffice PORT NAME=VALUE...
start_boxoffice() {
    serve env "PORT=$1" "${@:2}" "$built/boxoffice"
    await_listener ":$1" 0
}

# start_billing PORT JAVA_OPTION...: without the optimising compiler, which would be busy for longer than a case lasts.
start_billing() {
    serve java -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp "$built/java:$built/java/*" -Dhttp.maxConnections=200 \
        "-Dport=$1" "${@:2}" Billing
    await_listener ":$1"
}

# start_storefront PORT NAME=VALUE...
start_storefront() {
    serve env "NODE_PATH=$built/node_modules" "PORT=$1" "${@:2}" node "$dir/apps/node/storefront.js"
    await_listener ":$1"
}

# start_backoffice WORKERS NAME=VALUE...: gunicorn's sync workers, behind nginx.
start_backoffice() {
    serve env "${@:2}" /usr/bin/gunicorn --chdir "$dir/apps/python" --preload --workers "$1" --bind 127.0.0.1:8081 \
        backoffice:application
    await_listener :8081 0.4
    server='location / { proxy_pass http://127.0.0.1:8081; }' start_nginx
}

# start_waitresses PORT...: a back office on each, with waitress's default of four threads.
start_waitresses() {
    local port
    for port; do
        serve env "PYTHONPATH=$dir/apps/python" /usr/bin/waitress-serve "--listen=127.0.0.1:$port" \
            backoffice:application 2>/dev/null
    done
    for port; do await_listener ":$port" 0; done
}

# start_travel PORT NAME=VALUE...
start_travel() {
    serve env "PORT=$1" "${@:2}" /usr/bin/python3 "$dir/apps/python/travel.py"
    await_listener ":$1"
}

# start_club PORT THREADS NAME=VALUE...
start_club() {
    serve env "${@:3}" puma --quiet --environment production --threads "$2:$2" --bind "tcp://127.0.0.1:$1" \
        "$dir/apps/ruby/config.ru"
    await_listener ":$1"
}

# start_mod_php ROOT WORKERS [DIRECTIVE]
start_mod_php() {
    local modules=/usr/lib/apache2/modules
    cat >"$dir/apache.conf" <<END
LoadModule mpm_prefork_module $modules/mod_mpm_prefork.so
LoadModule authz_core_module $modules/mod_authz_core.so
LoadModule dir_module $modules/mod_dir.so
LoadModule php_module $(echo "$modules"/libphp*.so)
$(printf "%s $2\n" StartServers MinSpareServers MaxSpareServers MaxRequestWorkers)
ServerName localhost
Listen 127.0.0.1:8080
User nobody
Group nogroup
PidFile $dir/apache.pid
ErrorLog $dir/apache-error.log
DocumentRoot $1
DirectoryIndex index.php
MaxKeepAliveRequests 0
<FilesMatch \.php$>
SetHandler application/x-httpd-php
</FilesMatch>
php_admin_value session.save_path $dir
php_admin_value opcache.file_update_protection 0
${3:-}
END
    serve apache2 -d "$dir" -f "$dir/apache.conf" -DFOREGROUND
    await_listener :8080 0.4
}

wordpress_database() {
    start_mariadb
    sql_mariadb <"$built/wordpress.sql"
}

# start_wordpress_fpm CHILDREN: on port 9000.
start_wordpress_fpm() {
    cat >"$dir/fpm.conf" <<END
error_log = $dir/fpm-error.log
[www]
user = nobody
group = nogroup
listen = 127.0.0.1:9000
clear_env = no
pm = static
pm.max_children = $1
END
    serve /usr/sbin/php-fpm* --nodaemonize --fpm-config "$dir/fpm.conf"
    await_listener :9000
}

nginx_for_wordpress() {
    server="location / {
        include /etc/nginx/fastcgi_params;
        fastcgi_param HTTP_HOST \$http_host;
        fastcgi_param SCRIPT_FILENAME $built/wordpress/index.php;
        fastcgi_pass 127.0.0.1:9000;
    }" start_nginx
}

# nginx_before UPSTREAM_DIRECTIVES: with connections that are kept open.
nginx_before() {
    http="upstream app { $1 keepalive 128; }" \
        server='location / { proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ""; }' start_nginx
}

# caddy_before PORT
caddy_before() { start_caddy "$(printf ':8080 {\nbind 127.0.0.1\nreverse_proxy 127.0.0.1:%s\n}' "$1")"; }

# haproxy_before LINE...
haproxy_before() { start_haproxy "$(printf '%s\n' 'listen shop' 'bind 127.0.0.1:8080' 'balance roundrobin' "$@")"; }
