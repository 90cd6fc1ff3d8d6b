# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Each case plants one limit on the rate.

case_too_little_load() {
    expect_bottleneck too-little-load
    remedy --connections 4 16
    start_php 16
    load '/work.php?sleep=20' -c "$value"
}

# sendfile costs the server no copy, and the generator one.
case_generator_cpu() {
    expect_bottleneck generator-cpu
    head -c 2M /dev/zero >"$dir/site/large"
    http='sendfile on;' start_nginx
    load /large -c 16
}

case_generator_ports() {
    expect_bottleneck generator-limit
    # This setting belongs to the case's own network namespace.
    echo 40000 40019 >/proc/sys/net/ipv4/ip_local_port_range
    start_php 32
    load '/work.php?sleep=20' -c 30
}

case_target_cpu_php() {
    expect_bottleneck target-cpu php-fpm
    start_php 4
    load '/work.php?spin=2' -c 16
}

case_target_cpu_nginx() {
    expect_bottleneck target-cpu nginx
    start_nginx
    load /gzip -H 'Accept-Encoding: gzip' -c 8
}

case_target_cpu_open() {
    expect_bottleneck target-cpu php-fpm
    also not-steady
    start_php 4
    load '/work.php?spin=5' -r 250
}

case_target_cpu_unpinned() {
    expect_bottleneck target-cpu php-fpm
    unpinned
    start_php 6
    load '/work.php?spin=5' -c 12
}

case_target_cpu_over_ssh() {
    expect_bottleneck target-cpu php-fpm
    move_servers_away
    start_sshd
    start_php 4
    load '/work.php?spin=3' -c 8 --watch "ssh://$host:2222"
}

case_target_cpu_under_wrk() {
    expect_bottleneck target-cpu php-fpm
    needs wrk
    http="access_log $dir/access.log;" start_php 4
    plimsoll watch --port 8080 --access-log "$dir/access.log" -- wrk -t1 -c16 -d2 "http://$host:8080/work.php?spin=2"
}

case_single_core_nginx() {
    expect_bottleneck single-core nginx
    remedy worker_processes 1 2
    server_cores=$both_cores
    workers=$value listen=reuseport start_nginx
    load /gzip -H 'Accept-Encoding: gzip' -c 16
}

case_single_core_php() {
    expect_bottleneck single-core php-fpm
    remedy pm.max_children 1 4
    server_cores=$both_cores
    start_php "$value"
    load '/work.php?spin=4' -c 8
}

case_cpu_quota() {
    expect_bottleneck cpu-quota php-fpm
    remedy 'CPU limit' 30000 90000
    confine cpu "cpu.cfs_quota_us=$value"
    start_php 4
    load '/work.php?spin=2' -c 8
}

case_worker_pool_php() {
    expect_bottleneck worker-pool php-fpm
    remedy pm.max_children 2 16
    start_php "$value"
    load '/work.php?sleep=10&jitter=10' -c 16
}

case_worker_pool_open() {
    expect_bottleneck worker-pool php-fpm
    also not-steady
    start_php 4
    load '/work.php?sleep=20' -r 260
}

case_worker_pool_apache() {
    expect_bottleneck worker-pool apache2
    remedy MaxRequestWorkers 3 24
    start_fpm 24
    start_apache "$value"
    load '/work.php?sleep=20' -c 20 --no-keepalive
}

# There are enough worker processes, so no listen queue shows it.
case_lock_contention() {
    expect_bottleneck lock-contention php-fpm
    start_php 16
    load '/work.php?lock=1&sleep=5' -c 8
}

# From the client's side a full pool and a full CPU look alike, so naming either would be a guess.
case_queue_unseen() {
    expect_bottleneck none
    start_php 2
    load '/work.php?sleep=10' -c 16 --watch none
}

case_accept_queue_php() {
    expect_bottleneck accept-queue php-fpm
    also mostly-errors
    remedy listen.backlog 4 511 answered
    start_php 4 "listen.backlog = $value"
    load '/work.php?sleep=5' -c 40
}

case_accept_queue_nginx() {
    expect_bottleneck accept-queue nginx
    also starved-connections
    remedy backlog= 2 511 slowest
    listen=backlog=$value start_nginx
    load /gzip -H 'Accept-Encoding: gzip' -c 40 --no-keepalive
}

case_worker_connections() {
    expect_bottleneck server-connection-limit nginx
    also mostly-errors starved-connections
    remedy worker_connections 32 1024 answered
    events="worker_connections $value;" start_php 32
    load '/work.php?sleep=20' -c 60
}

case_server_descriptors() {
    expect_bottleneck server-connection-limit nginx
    also mostly-errors starved-connections
    remedy worker_rlimit_nofile 40 4096 slowest
    main="worker_rlimit_nofile $value;" start_php 32
    load '/work.php?sleep=20' -c 60
}

case_connection_setup() {
    expect_bottleneck connection-setup nginx
    remedy --no-keepalive --no-keepalive ''
    http="access_log $dir/access.log;" start_nginx
    load /small -c 32 ${value:+"$value"}
}

case_tls_handshakes() {
    expect_bottleneck tls-handshakes nginx
    remedy --no-keepalive --no-keepalive ''
    use_tls
    start_nginx
    load /small -k -c 16 --no-tls-resume ${value:+"$value"}
}

case_upstream_connections() {
    expect_bottleneck upstream-connections nginx
    remedy keepalive '' 'keepalive 64;'
    start_varnish 8081 'backend none none; sub vcl_recv { return (synth(200)); }'
    http="upstream app { server $host:8081; $value }"
    server="location / { proxy_pass http://app; ${value:+proxy_http_version 1.1; proxy_set_header Connection '';} }"
    start_nginx
    load / -c 32
}

case_bandwidth() {
    expect_bottleneck bandwidth
    remedy Compress /text /gzip
    shape_link 40mbit
    start_nginx
    load "$value" -H 'Accept-Encoding: gzip' -c 8
}

case_bandwidth_unseen() {
    expect_bottleneck bandwidth
    shape_link 100mbit
    start_nginx
    load /text -c 16 --watch none
}

case_disk() {
    expect_bottleneck disk php-fpm
    disk=$(scratch_disk) || skip "needs /var/tmp on a disk"
    remedy 'I/O limit' 100 2000
    confine blkio "blkio.throttle.write_iops_device=$disk $value"
    start_php 4
    load '/work.php?sync=1' -c 8
}

case_memory() {
    expect_bottleneck memory php-fpm
    also process-restarted not-steady
    remedy 'memory limit' 48M 400M rate
    confine memory "memory.limit_in_bytes=$value" memory.swappiness=0
    start_fpm 2
    server_prefix=()
    start_nginx
    load '/work.php?hoard=64' -c 2
}

case_rate_limited() {
    expect_bottleneck rate-limited nginx
    also mostly-errors
    remedy limit_req_zone 200 5000
    http="limit_req_zone \$server_port zone=all:1m rate=${value}r/s; limit_req zone=all burst=20 nodelay;" start_nginx
    load /small -r 1000
}

# nginx logs a delay only as a warning, which its default level leaves out.
case_rate_limited_by_delay() {
    expect_bottleneck rate-limited nginx
    http="limit_req_zone \$server_port zone=all:1m rate=150r/s; limit_req zone=all burst=1000;" start_nginx
    load /small -c 20
}

case_rate_limited_unseen() {
    expect_bottleneck rate-limited
    also mostly-errors
    http="limit_req_zone \$server_port zone=all:1m rate=300r/s; limit_req zone=all burst=10 nodelay;" start_nginx
    load /small -c 4 --watch none
}
