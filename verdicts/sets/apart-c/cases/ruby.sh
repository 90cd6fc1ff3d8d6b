# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The rota service: Sinatra on Puma.

# 16 threads share 2 database connections.
case_clinic_ruby_small_pool() {
    expect_bottleneck connection-pool 'puma* ruby*'
    advises_connections
    cause 2 16
    measures_next_limit
    unpinned
    start_postgres
    POOL=$value start_rota 16
    front_caddy
    closed_load '/shifts?ms=14&render=1.5' 13
}

# Every two seconds the rota is reloaded under a lock that all requests need.
case_clinic_ruby_reload_pauses() {
    expect_doubt server-stalls
    also not-steady
    cause locked unlocked
    unpinned
    planted_seconds=6
    start_postgres
    PORT=8080 RELOAD=$value start_rota 16
    closed_load /on-call 6
}

# Puma has 4 threads, and requests queue at its Unix socket.
case_clinic_ruby_few_threads() {
    expect_bottleneck worker-pool 'puma* ruby*'
    advises_workers
    cause 4 24 latency
    unpinned
    start_mariadb
    start_rota "$value"
    front_nginx "unix:$dir/rota.sock:"
    open_load /leave 195 --arrivals poisson --seed 3
}

# The month's rota takes 11 ms of CPU to render, in three processes.
case_clinic_ruby_heavy_view() {
    expect_bottleneck target-cpu 'puma* ruby*'
    advises_less_cpu
    cause 11 2
    unpinned
    start_postgres
    start_rota 5 --workers 3 --preload
    front_nginx
    closed_load "/shifts?ms=1&render=$value" 12
}

# One leaflet in twenty comes from a slow archive, so the tail is long. Threads are free.
case_clinic_healthy_long_tail() {
    expect_health
    unpinned
    sqlite3 "$dir/leaflets.db" "CREATE TABLE leaflets AS SELECT value AS id, 'Leaflet ' || value AS title FROM generate_series(0, 19)"
    LEAFLETS=$dir/leaflets.db start_rota 24
    front_caddy
    closed_load /leaflet 9 --warmup 0.5
}
