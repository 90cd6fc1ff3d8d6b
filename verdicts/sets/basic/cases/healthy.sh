# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Nothing is wrong in these cases, and nothing is pinned.

healthy() {
    expect_health
    unpinned
    workers=2
}

case_healthy_light() {
    healthy
    start_nginx
    load /small -r 100
}

case_healthy_moderate() {
    healthy
    start_nginx
    load /small -r 10000
}

case_healthy_one_user() {
    healthy
    start_nginx
    load /small -c 1
}

case_healthy_short() {
    healthy
    start_nginx
    load /small -c 2 -n 500
}

case_healthy_tls() {
    healthy
    use_tls
    start_nginx
    load /text -k -r 500 -d 2
}

case_healthy_new_connections() {
    healthy
    start_nginx
    load /small -r 1000 -d 2 --no-keepalive
}

case_healthy_half_busy() {
    healthy
    start_php 8
    load '/work.php?spin=3' -r 300 --arrivals poisson
}

# Responses of very different lengths, with a worker process for every user.
case_healthy_varied_work() {
    healthy
    start_php 24
    load '/work.php?sleep=1&jitter=30' -c 20
}

case_healthy_slow_page() {
    healthy
    start_php 100
    load '/work.php?sleep=700' -r 100
}

case_healthy_apache() {
    healthy
    start_fpm 8
    start_apache 16
    load '/work.php?sleep=10' -c 6 -d 2 --warmup 0.5 --access-log "$dir/access.log"
}

case_healthy_varnish_pass() {
    healthy
    start_varnish 8080 "backend origin { .path = \"$dir/origin.sock\"; } sub vcl_recv { return (pass); }"
    listen="; listen unix:$dir/origin.sock" host=127.0.0.2 start_nginx
    load /small -r 500 -d 2
}

case_healthy_roomy_quota() {
    healthy
    confine cpu cpu.cfs_quota_us=100000
    start_php 8
    load '/work.php?spin=1' -r 200 -d 2
}

rotate_log() {
    mv "$dir/access.log" "$dir/access.log.1"
    kill -USR1 "$nginx_pid"
}

case_healthy_rotated_log() {
    healthy
    http="log_format json escape=json '{\"time\":\"\$time_iso8601\",\"status\":\$status,\"size\":\$body_bytes_sent}';
        access_log $dir/access.log json;"
    start_nginx
    after 1 rotate_log
    load /small -r 1000 -d 2 --access-log "$dir/access.log"
}

case_healthy_buffered_log() {
    healthy
    http="access_log $dir/access.log combined buffer=64k;" start_nginx
    load /small -r 1000 --access-log "$dir/access.log"
}
