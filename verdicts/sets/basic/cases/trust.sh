# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Each case plants one reason why the results mislead.

pause_generator() {
    local pid
    for pid in $(children_of 1); do
        [[ $(readlink "/proc/$pid/exe") != "$PLIMSOLL" ]] || { kill -STOP "$pid" && sleep 1 && kill -CONT "$pid"; }
    done
}

case_load_not_delivered() {
    expect_doubt load-not-delivered
    start_nginx
    after 1 pause_generator
    load /small -r 500
}

case_shared_cpu() {
    expect_doubt shared-cpu
    remedy taskset "$server_cores" "$generator_cores"
    generator_cores=$value
    start_nginx
    load /text -c 32
}

case_noisy_host() {
    expect_doubt noisy-host
    start_php 2
    taskset -c "$server_cores" sha256sum /dev/zero &
    load '/work.php?spin=2' -c 8
}

case_mostly_errors() {
    expect_doubt mostly-errors invalid
    start_nginx
    load /missing -r 500 -d 1
}

case_only_redirects() {
    expect_doubt only-redirects
    server='return 301 https://localhost/;' start_nginx
    load / -r 500 -d 1
}

case_cache_only() {
    expect_doubt cache-only good
    start_varnish 8080 "backend origin { .path = \"$dir/origin.sock\"; }"
    listen="; listen unix:$dir/origin.sock" host=127.0.0.2 start_nginx
    load /small -r 1000 -d 2
}

# Under prefork a keep-alive connection holds its worker process until it closes.
case_starved_connections() {
    expect_doubt starved-connections
    start_fpm 4
    start_apache 4
    load '/work.php?sleep=5' -c 40
}

case_keepalive_refused() {
    expect_doubt keepalive-refused
    remedy keepalive_timeout 0 60
    http="keepalive_timeout $value;" start_nginx
    load /small -c 8 -d 1
}

case_not_steady() {
    expect_doubt not-steady
    start_php 8
    load "/work.php?sleep=4&growth=6&since=$EPOCHREALTIME" -c 8 -d 4
}

case_too_few_samples() {
    expect_doubt too-few-samples
    start_nginx
    load /small -r 30 -d 1
}

case_log_leaves_requests_out() {
    expect_doubt log-mismatch
    http="split_clients \$request_id \$keep { 70% 1; * 0; } access_log $dir/access.log combined if=\$keep;" start_nginx
    load /small -r 500 --access-log "$dir/access.log"
}

case_log_shows_another_client() {
    expect_doubt log-mismatch
    needs ab
    http="access_log $dir/access.log;" start_nginx
    after 0.7 ab -q -n 400 "http://$host:8080/small"
    load /small -r 500 -d 2 --access-log "$dir/access.log"
}

case_server_hung() {
    expect_doubt server-hung
    start_php 4
    after 1 signal_tree STOP "$fpm_pid"
    load '/work.php?sleep=10' -c 4 -d 2
}

case_process_died() {
    expect_doubt process-died
    also mostly-errors
    start_php 4
    after 2 signal_tree KILL "$fpm_pid"
    load '/work.php?sleep=5' -r 200
}

restart_nginx() {
    signal_tree KILL "$nginx_pid"
    sleep 0.1
    start_nginx
}

case_process_restarted() {
    expect_doubt process-restarted
    start_nginx
    after 1 restart_nginx
    load /small -r 200
}

drop_ssh() {
    local session
    for session in $(children_of "$sshd_pid"); do signal_tree KILL "$session"; done
}

case_watch_lost() {
    expect_doubt watch-lost
    move_servers_away
    start_sshd
    start_nginx
    after 2 drop_ssh
    load /small -r 500 --watch "ssh://$host:2222"
}
