# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Holds and reading lists on Puma.

# Every hold updates one row, and keeps it locked while a notice is sent.
case_library_holds_hot_row() {
    expect_bottleneck database-lock postgres
    advice_begins 'lock|transaction|row'
    advice_avoids 'more (cores|cpu|threads|workers)'
    cause 1 1000
    reaches_next_limit
    unpinned
    start_postgres
    seed_branches
    start_holds 48
    warm_up '/hold?branches=1000' -c 48 -n 240
    load "/hold?branches=$value" -c 40
}

# A reading list is fetched from Redis with a GET for each of its 140 copies.
case_library_reading_list() {
    expect_bottleneck chatty-backend 'puma* ruby*'
    advice_begins 'batch|round trip|fewer|pipelin|N\+1|combin'
    cause each together
    unpinned
    start_redis
    seed_redis 140 copy
    start_holds 8
    load "/list?fetch=$value" -c 6
}

# Transactions stay open as long, on rows that seldom meet.
case_library_healthy_spread_rows() {
    expect_health
    unpinned
    start_postgres
    seed_branches
    start_holds 16
    warm_up '/hold?branches=1000' -c 16 -n 160
    load '/hold?branches=1000' -r 150
}
