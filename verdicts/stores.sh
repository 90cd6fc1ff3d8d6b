# shellcheck shell=bash disable=SC2154 # `stage` sets the variables.
# PostgreSQL, MariaDB and Redis, on their usual ports and on Unix sockets in $dir. The database, its user and the
# password are all `app`. Nothing is synced to disk unless a case's settings say so.

# The data folders that a case starts from. `install` prepares these; a case may name others.
postgres_data=$cache/stores/postgres mariadb_data=$cache/stores/mariadb

as_postgres=(setpriv --reuid postgres --regid postgres --clear-groups env --chdir /)
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
mariadb_options=(--user=mysql --skip-name-resolve --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0
    --innodb-flush-method=nosync --debug-no-sync)

prepare_postgres() {
    local new=$postgres_data.new
    rm -rf "$new"
    install -d -o postgres -g postgres "$new"
    "${as_postgres[@]}" "$postgres_bin/initdb" --no-sync --no-locale --encoding UTF8 --wal-segsize 1 \
        --auth-local trust --auth-host scram-sha-256 "$new" >/dev/null
    echo 'host all all samenet scram-sha-256' >>"$new/pg_hba.conf"
    printf '%s\n' "CREATE USER app PASSWORD 'app'" 'CREATE DATABASE app OWNER app' |
        "${as_postgres[@]}" "$postgres_bin/postgres" --single -F -D "$new" -c exit_on_error=on postgres >/dev/null
    mv "$new" "$postgres_data"
}

prepare_mariadb() {
    local new=$mariadb_data.new
    rm -rf "$new"
    mariadb-install-db --no-defaults "--datadir=$new" --skip-test-db "${mariadb_options[@]}" >/dev/null
    mariadbd --no-defaults "--datadir=$new" --bootstrap --log-warnings=0 "${mariadb_options[@]}" <<'END'
FLUSH PRIVILEGES;
CREATE DATABASE app;
GRANT ALL ON app.* TO app@'%' IDENTIFIED BY 'app';
END
    mv "$new" "$mariadb_data"
}

# copy_data FROM TO
copy_data() {
    [[ -d $1 ]] || skip "needs verdicts/install"
    cp -a "$1" "$2"
}

# start_postgres [SETTING=VALUE...]: its socket is $dir/.s.PGSQL.5432.
start_postgres() {
    local settings=("listen_addresses=$host" "unix_socket_directories=$dir" fsync=off max_wal_size=1GB "$@")
    copy_data "$postgres_data" "$dir/postgres"
    serve "${as_postgres[@]}" "$postgres_bin/postgres" -D "$dir/postgres" "${settings[@]/#/--}"
    await_listener :5432
    until "$postgres_bin/pg_isready" --quiet --host "$dir" --username app; do sleep 0.05; done
}

sql_postgres() { "$postgres_bin/psql" --no-psqlrc --quiet --set ON_ERROR_STOP=1 --host "$dir" app app; }

# start_mariadb [OPTION...]: its socket is $dir/mariadb.sock.
start_mariadb() {
    copy_data "$mariadb_data" "$dir/mariadb"
    serve mariadbd --no-defaults "--datadir=$dir/mariadb" "--socket=$dir/mariadb.sock" "--bind-address=$host" \
        "${mariadb_options[@]}" "$@"
    await_listener mariadb.sock
}

sql_mariadb() { mariadb --no-defaults "--socket=$dir/mariadb.sock" --user=app --password=app app; }

# start_redis [OPTION...]: its socket is $dir/redis.sock.
start_redis() {
    needs redis-server
    serve redis-server --bind "$host" --protected-mode no --unixsocket "$dir/redis.sock" --unixsocketperm 777 \
        --dir "$dir" --save '' "$@"
    await_listener redis.sock
}
