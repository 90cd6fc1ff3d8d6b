# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Java, with Tomcat and HikariCP.

# A slow write is made in a synchronized block.
case_tomcat_monitor() {
    expect_bottleneck lock-contention java
    advice_on_a_lock
    cause /audit-synchronized /audit
    measures_next_limit
    unpinned
    start_tomcat
    warm_up '/audit?kb=8' -c 24
    load "$value?ms=4&kb=600" -c 24
}

# Each of the pool's 4 connections is held, idle, during a call to another service.
case_tomcat_pool_held() {
    expect_bottleneck connection-pool java
    advice_on_a_pool
    cause /offer-holding /offer
    unpinned
    start_shop_mariadb
    start_pricing
    start_tomcat -Dpool=4
    warm_up /offer -c 24
    load "$value?ms=20" -c 24
}

# maxThreads is 4, and each request waits for another service.
case_tomcat_threads() {
    expect_bottleneck worker-pool java
    advice_on_workers
    cause 4 200
    measures_next_limit
    unpinned
    start_pricing
    start_tomcat "-Dthreads=$value"
    warm_up '/quote?kb=8' -c 48
    load '/quote?ms=15&kb=700' -c 48
}

# What the app caches nearly fills its heap.
case_tomcat_small_heap() {
    expect_bottleneck garbage-collection java
    advice_begins 'heap|Xmx|memory|alloc|garbage'
    advice_avoids "$more_capacity"
    cause 72m 512m
    unpinned
    start_tomcat -XX:+UseSerialGC "-Xms$value" "-Xmx$value" -Dcached=550000
    warm_up /catalog -c 4
    load /catalog -c 4
}

# Every order updates one product's row, and does other work before it commits.
case_tomcat_mariadb_row_lock() {
    expect_bottleneck database-lock mariadbd
    advice_on_a_lock
    cause 1 1000
    unpinned
    start_shop_mariadb
    start_tomcat
    warm_up '/reserve?products=1000' -c 16
    load "/reserve?ms=5&products=$value" -c 16
}

# The dependency takes 50 ms, and there is a thread for every user.
case_healthy_tomcat_slow_dependency() {
    expect_health
    unpinned
    start_pricing
    start_tomcat
    warm_up /quote -c 30
    load '/quote?ms=50' -c 30
}
