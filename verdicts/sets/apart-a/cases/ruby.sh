# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Ruby, with Sinatra under Puma.

# start_forum PORT THREADS [OPTION...]
start_forum() {
    needs puma
    serve puma --environment production --bind "tcp://$host:$1" --threads "$2:$2" "${@:3}" "$dir/apps/ruby/forum.ru"
    await_listener ":$1"
}

# One process renders templates in eight threads, which take turns at the interpreter's lock.
case_forum_archive() {
    expect_bottleneck single-core 'puma* ruby*'
    advice_begins 'process|worker|cluster|instances|replicas'
    advice_avoids 'more threads'
    cause 0 3
    measures_next_limit
    unpinned
    start_forum 9001 8 --workers "$value" --preload
    server="location / { proxy_pass http://$host:9001; }"
    start_nginx
    warm_up /archive -c 12
    load /archive -c 12
}

# Two causes: a counter's row stays locked while a callback notifies a service, and its waiters take all 10 threads.
case_forum_likes() {
    expect_bottleneck database-lock postgres
    advice_begins 'lock|transaction|row'
    advice_avoids '(more|raise|increase|larger) .{0,20}(cores|workers|threads|pool|connections)'
    cause after_save after_commit latency
    unpinned
    start_postgres
    sql_postgres <<<'CREATE TABLE topics (id int PRIMARY KEY, likes int); INSERT INTO topics VALUES (1, 0)'
    start_partner
    start_forum 9001 10
    server="location / { proxy_pass http://$host:9001; }"
    start_nginx
    warm_up "/likes?notify=$value" -m POST -c 10
    load "/likes?notify=$value" -m POST -r 105
}

# HAProxy still allows each server 3 requests at a time, though Puma has 9 threads.
case_forum_link_preview() {
    expect_bottleneck connection-pool haproxy
    advice_begins 'maxconn|connection|limit'
    advice_avoids 'more (cores|cpu|threads|workers)'
    cause 3 32
    measures_next_limit
    unpinned
    start_partner
    start_forum 9001 9
    start_forum 9002 9
    start_haproxy "listen forum
        bind $host:8080
        balance leastconn
        option http-server-close
        default-server maxconn $value
        server one $host:9001
        server two $host:9002"
    warm_up /preview -c 34
    load /preview -c 34
}

# Nearly all the time is in one slow statement, but no thread, connection or core is short.
case_forum_statistics() {
    expect_health
    unpinned
    start_postgres
    start_forum 8080 24
    warm_up /statistics -c 24
    load /statistics -c 8
}
