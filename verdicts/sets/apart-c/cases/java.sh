# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The appointments service: embedded Tomcat and HikariCP.

jdbc_postgres=jdbc:postgresql://127.0.0.1/app jdbc_mariadb=jdbc:mariadb://127.0.0.1/app

# Two causes: the audit trail is written under one monitor, and after that a pool of 5 connections limits the rate.
case_clinic_java_audit_monitor_then_pool() {
    expect_bottleneck lock-contention java
    advises_shorter_lock
    cause shared own
    measures_next_limit
    unpinned
    start_postgres
    DATABASE=$jdbc_postgres POOL=5 AUDIT_LOCK=$value start_appointments
    front_nginx_with_keepalive
    closed_load '/chart?ms=10' 36
}

# HikariCP has 4 connections. Under the open load, Tomcat's threads all end up waiting for them.
case_clinic_java_small_pool() {
    expect_bottleneck connection-pool java
    advises_connections
    cause 4 24 latency
    unpinned
    start_mariadb
    DATABASE=$jdbc_mariadb POOL=$value start_appointments
    front_haproxy
    open_load '/slots?ms=16' 320
}

# The patient index nearly fills the heap, so every collection is a full one.
case_clinic_java_full_heap() {
    expect_bottleneck garbage-collection java
    advice_begins 'heap|Xmx|memory|allocat|garbage|collect'
    cause 96m 512m
    unpinned
    PORT=8080 PATIENTS=880000 start_appointments -XX:+UseSerialGC "-Xms$value" "-Xmx$value"
    closed_load /search 12
}

# Tomcat has 7 threads, and each waits for the insurer.
case_clinic_java_few_threads() {
    expect_bottleneck worker-pool java
    advises_workers
    cause 7 100
    measures_next_limit
    unpinned
    start_insurer 35ms
    THREADS=$value start_appointments
    front_caddy
    closed_load '/cover?kb=1800' 56
}

# The day's list reads each of its 70 patients with a query of its own.
case_clinic_java_query_per_patient() {
    expect_bottleneck chatty-backend java
    advises_batching
    cause /day /day-at-once
    unpinned
    start_mariadb
    sql_mariadb <<<"CREATE TABLE patients (id INT PRIMARY KEY, name VARCHAR(40))
        SELECT seq AS id, CONCAT('Patient ', seq) AS name FROM seq_1_to_2000"
    PORT=8080 DATABASE=$jdbc_mariadb POOL=16 start_appointments
    closed_load "$value" 6
}

# Two causes: HAProxy's maxconn for the server is 5, and after that Tomcat's 13 threads limit the rate.
case_clinic_java_maxconn_then_threads() {
    expect_bottleneck connection-pool haproxy
    advises_connections
    cause 5 100
    measures_next_limit
    unpinned
    start_insurer 24ms
    THREADS=13 start_appointments
    front_haproxy "$PORT maxconn $value"
    closed_load '/cover?kb=100' 40
}

# Requests arrive at random, and use about a third of a pool whose connections are all open.
case_clinic_healthy_roomy_pool() {
    expect_health
    unpinned
    start_postgres
    DATABASE=$jdbc_postgres POOL=16 start_appointments
    front_nginx_with_keepalive
    open_load '/slots?ms=20' 260 --arrivals poisson --seed 7
}
