# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The circulation desk on Tomcat and HikariCP.

# HikariCP has three connections, and more requests arrive than they can serve.
case_library_desk_pool() {
    expect_bottleneck connection-pool java
    advice_begins 'pool|connections'
    advice_avoids 'more (cores|cpu|threads|workers)'
    cause 3 24 latency
    unpinned
    start_mariadb
    start_circulation -Dstore=mariadb "-Dpool=$value"
    warm_up '/loans?ms=1' -c 4
    load '/loans?ms=32' -r 125
}

# A synchronized block holds a query.
case_library_ledger_monitor() {
    expect_bottleneck lock-contention java
    advice_begins 'lock|synchroniz|critical'
    advice_avoids 'more (cores|cpu|threads|workers)'
    cause loans-in-turn loans
    unpinned
    start_postgres
    start_circulation -Dstore=postgresql -Dpool=12
    warm_up '/loans?ms=1' -c 4
    load "/$value?ms=9" -c 18
}

# The catalogue in memory nearly fills the heap.
case_library_catalogue_heap() {
    expect_bottleneck garbage-collection java
    advice_begins 'heap|alloc|Xmx|memory|garbage|collect'
    cause 116m 600m
    unpinned
    start_circulation -XX:+UseSerialGC "-Xms$value" "-Xmx$value" -Drecords=700000
    warm_up /export -c 4
    load /export -c 10
}

# Two causes: Tomcat has five threads, and behind them HikariCP has only 18 connections.
case_library_threads_then_pool() {
    expect_bottleneck worker-pool java
    advice_begins 'threads|workers'
    advice_avoids 'more (cores|cpu)'
    cause 5 100
    reaches_next_limit
    unpinned
    start_postgres
    start_circulation -Dstore=postgresql -Dpool=18 "-Dthreads=$value"
    warm_up '/loans?ms=1' -c 4
    load '/loans?ms=40' -c 48
}

# Nearly all of the time is spent in the database, with a third of the pool in use.
case_library_healthy_slow_queries() {
    expect_health
    unpinned
    start_mariadb
    start_circulation -Dstore=mariadb -Dpool=24
    warm_up '/loans?ms=1' -c 4
    load '/loans?ms=70' -r 110
}

# Many young collections, all of them short.
case_library_healthy_young_collections() {
    expect_health
    unpinned
    start_circulation -XX:+UseSerialGC -Xmx200m -Xmn24m -Drecords=1000
    warm_up /export -c 4
    load /export -r 160
}
