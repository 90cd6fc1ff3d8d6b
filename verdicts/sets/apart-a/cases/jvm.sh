# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The JVM, with embedded Tomcat and HikariCP.

on_postgres=-Ddatabase=jdbc:postgresql://127.0.0.1/app on_mariadb=-Ddatabase=jdbc:mariadb://127.0.0.1/app

# start_warehouse JVM_OPTION...: without the optimizing compiler, which would be busy for longer than a case lasts.
start_warehouse() {
    needs java "$built/partner"
    serve java -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Dhttp.maxConnections=200 -cp "$built/java:$built/java/*" \
        "$@" Warehouse "$dir/tomcat"
    await_listener :8080 0.3
}

# A synchronized block surrounds a query, so the pool's other connections are never needed.
case_warehouse_exchange_rates() {
    expect_bottleneck lock-contention java
    advice_begins 'lock|synchroni|mutex|monitor|critical section'
    advice_avoids '(more|raise|increase|larger) .{0,20}(cores|workers|threads|pool|connections)'
    cause true false
    measures_next_limit
    unpinned
    start_postgres
    start_warehouse "$on_postgres" -Dpool=20 "-Dsynchronized=$value"
    warm_up /rates -c 28 -d 2
    load /rates -c 28
}

# Two causes: HikariCP has 4 connections, and Tomcat has 14 threads. The connections limit first.
case_warehouse_report() {
    expect_bottleneck connection-pool java
    advice_begins 'pool|connections|hikari'
    advice_avoids 'more (cores|cpu|threads|workers)|maxThreads|max_connections'
    cause 4 30
    measures_next_limit
    unpinned
    start_mariadb
    start_warehouse "$on_mariadb" -Dthreads=14 "-Dpool=$value"
    warm_up /report -c 45 -d 1.5
    load /report -c 45
}

# Two causes: all buy one product, whose row stays locked during a remote call, and the waiters take the whole pool.
case_warehouse_flash_sale() {
    expect_bottleneck database-lock mariadbd
    advice_begins 'lock|transaction|row'
    advice_avoids '(more|raise|increase|larger) .{0,20}(cores|workers|threads|pool|connections)'
    cause 1 2000
    measures_next_limit
    unpinned
    start_mariadb
    sql_mariadb <<<'CREATE TABLE stock (id int PRIMARY KEY, units int) SELECT seq id, 1e6 units FROM seq_1_to_2000'
    start_partner
    start_warehouse "$on_mariadb" -Dpool=12
    warm_up "/reserve?products=$value" -c 50 -d 1.5
    load "/reserve?products=$value" -c 50
}

# Tomcat's 12 threads each wait 120 ms for a carrier, and more than 100 req/s arrive.
case_warehouse_parcel_tracking() {
    expect_bottleneck worker-pool java
    advice_begins 'thread|worker'
    advice_avoids 'more (cores|cpu)'
    cause 12 80 latency
    unpinned
    start_partner
    start_warehouse "-Dthreads=$value"
    warm_up /track -c 12
    load /track -r 135
}

# The catalog has grown until it nearly fills the heap.
case_warehouse_catalog_search() {
    expect_bottleneck garbage-collection java
    advice_begins 'heap|Xmx|allocat|memory|garbage|collect'
    advice_avoids 'more (workers|threads)'
    also server-stalls
    cause 176m 700m
    unpinned
    start_warehouse -XX:+UseParallelGC -Dcatalog=2000000 "-Xms$value" "-Xmx$value"
    warm_up /search -c 9 -d 2
    load /search -c 9
}

# Many parked threads, a pool that is always at its maximum size, and frequent short collections.
case_warehouse_stock_levels() {
    expect_health
    unpinned
    start_postgres
    sql_postgres <<<'CREATE TABLE stock AS SELECT id, 5 units FROM generate_series(1, 200) id'
    start_warehouse "$on_postgres" -Dpool=5 -Xms96m -Xmx96m -Xmn16m
    warm_up /stock -c 60 -d 2
    load /stock -r 350 --warmup 1s
}
