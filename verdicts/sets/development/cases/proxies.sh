# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# nginx, HAProxy and Caddy, in front of the pricing service.

# start_replicas DELAY_MS: three replicas behind Caddy, of which the last is slower by that much.
start_replicas() {
    start_pricing 8081
    start_pricing 8082
    DELAY_MS=$1 start_pricing 8083
    start_caddy "http://:8080 {
        reverse_proxy $host:8081 $host:8082 $host:8083 {
            lb_policy round_robin
        }
    }"
}

# start_balancer GLOBAL_MAXCONN SERVER_MAXCONN
start_balancer() {
    start_pricing
    start_haproxy "global
        maxconn $1
    listen shop
        bind $host:8080
        server pricing $host:9000 maxconn $2"
}

# One replica of three takes 100 ms longer.
case_caddy_slow_replica() {
    expect_bottleneck uneven-backends 'pricing* *:8083'
    expect_evidence 8083
    advice_begins '8083|replica|least.conn|balanc'
    advice_avoids "$more_capacity"
    cause 100 0
    unpinned
    start_replicas "$value"
    load '/?ms=10' -c 18
}

# HAProxy sends its server at most 4 requests at once.
case_haproxy_server_maxconn() {
    expect_bottleneck connection-pool haproxy
    advice_begins 'maxconn|pool|connections'
    advice_avoids "$more_capacity"
    cause 4 100
    measures_next_limit
    start_balancer 1000 "$value"
    load '/?ms=15&kb=600' -c 40
}

# HAProxy accepts 10 connections, of 60.
case_haproxy_global_maxconn() {
    expect_bottleneck server-connection-limit haproxy
    advice_begins 'maxconn|connection limit|(more|limit on|limit of)[^,;]* connections'
    advice_avoids "$more_capacity"
    also starved-connections
    cause 10 1000
    unpinned
    start_balancer "$value" 1000
    load '/?ms=20' -c 60
}

# worker_connections is 24, and the error log that would say so is turned off.
case_nginx_connections_without_a_log() {
    expect_bottleneck server-connection-limit nginx
    advice_begins 'worker_connections|connection limit'
    advice_avoids 'keep-?alive'
    also mostly-errors starved-connections keepalive-refused
    cause 24 1024
    unpinned
    start_pricing
    main='error_log /dev/null;' events="worker_connections $value;" start_proxy 9000
    load '/?ms=20' -c 120
}

# Three replicas that are alike.
case_healthy_even_replicas() {
    expect_health
    unpinned
    start_replicas 0
    load '/?ms=25' -c 18
}
