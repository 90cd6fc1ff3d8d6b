# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The lending API in Go, alone and behind proxies.

# MaxConnsPerHost allows five calls to the partner at once.
case_library_interlibrary_connections() {
    expect_bottleneck connection-pool lending
    advice_begins 'pool|connections|MaxConns'
    advice_avoids 'more (cores|cpu)'
    cause 5 0
    reaches_next_limit
    unpinned
    start_partner 30
    start_lending 8080 -connections "$value"
    load /interlibrary -c 110
}

# A regular expression is compiled for each use.
case_library_shelf_mark_pattern() {
    expect_bottleneck 'target-cpu garbage-collection' lending
    advice_begins 'cpu|cores|profil|allocat|--explain'
    cause true false
    start_lending 8080 "-recompile=$value"
    load /shelf -c 14
}

# One of four replicas has slow storage, and round robin gives it a full share.
case_library_slow_replica() {
    expect_bottleneck uneven-backends 'lending* *:8083'
    expect_evidence 8083
    advice_begins 'replica|instance|backend|8083|balanc'
    cause 190ms 9ms latency
    unpinned
    local port
    for port in 8081 8082 8084; do start_lending "$port" -storage 9ms; done
    start_lending 8083 -storage "$value"
    start_caddy ":8080 {
        reverse_proxy $host:8081 $host:8082 $host:8083 $host:8084 {
            lb_policy round_robin
        }
    }"
    load /title -r 180
}

# HAProxy sends each server three requests at once.
case_library_renewals_maxconn() {
    expect_bottleneck connection-pool haproxy
    advice_begins 'maxconn|connections|pool|limit'
    advice_avoids 'more (cores|cpu)'
    cause 3 200
    reaches_next_limit
    unpinned
    start_lending 8081 -storage 35ms
    start_lending 8082 -storage 35ms
    start_haproxy "listen renewals
        bind $host:8080
        balance leastconn
        server a $host:8081 maxconn $value
        server b $host:8082 maxconn $value"
    load /renew -c 120
}

# The partner is slow, and takes any number of calls.
case_library_healthy_slow_partner() {
    expect_health
    unpinned
    start_partner 170
    start_lending 8080
    load /interlibrary -c 28
}

# HAProxy has a limit for each server, which the load stays well below.
case_library_healthy_even_replicas() {
    expect_health
    unpinned
    local port
    for port in 8081 8082 8083; do start_lending "$port" -storage 40ms; done
    start_haproxy "listen titles
        bind $host:8080
        balance roundrobin
        default-server maxconn 16
        server a $host:8081
        server b $host:8082
        server c $host:8083"
    load /title -r 330
}
