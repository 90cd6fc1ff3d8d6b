# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# What watching costs, where it has most to read.

case_cost_at_10000_connections() {
    expect_cheap_watching
    (($(ulimit -Hn) >= 12000)) || skip "needs 12,000 descriptors"
    main='worker_rlimit_nofile 12000;' events='worker_connections 11000; multi_accept on;' listen=backlog=4096 start_nginx
    load /small -c 10000 -d 10
}

# Each request is held for two seconds, so the proxy has as many connections to its backend as it has clients.
case_cost_at_10000_proxied_connections() {
    expect_cheap_watching
    (($(ulimit -Hn) >= 12000)) || skip "needs 12,000 descriptors"
    unpinned
    start_app node app.js 8081
    main='worker_rlimit_nofile 12000;' events='worker_connections 11900; multi_accept on;' workers=2
    http="upstream app { server $host:8081; keepalive 6000; }" listen='backlog=4096 reuseport'
    server="location / { proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ''; }"
    start_nginx
    load '/?sleep=2000' -c 10000 -d 10
}
