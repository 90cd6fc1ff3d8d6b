# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Ruby, with Sinatra on Puma.

# Puma has 3 threads, and each request waits for the database.
case_puma_threads() {
    expect_bottleneck worker-pool 'puma ruby'
    advice_on_workers
    cause 3 24
    measures_next_limit
    unpinned
    start_postgres
    start_puma "$value"
    warm_up '/report?ms=20' -c 24 -d 0.5
    load '/report?ms=20&kb=700' -c 24
}

# 16 threads share 2 connections.
case_puma_pool() {
    expect_bottleneck connection-pool 'puma ruby'
    advice_on_a_pool
    cause 2 16
    measures_next_limit
    start_postgres
    POOL=$value start_puma 16
    warm_up '/report?ms=12' -c 16 -d 0.5
    load '/report?ms=12&kb=400' -c 16
}
