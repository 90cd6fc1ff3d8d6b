# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Servers that no rule knows by name and that log nothing, with nothing pinned.

case_single_core_node() {
    expect_bottleneck single-core node
    unpinned
    start_app node app.js
    load '/?spin=1' -c 16
}

case_single_core_python() {
    expect_bottleneck single-core python3
    unpinned
    start_app python3 app.py
    load '/?spin=2' -c 12
}

case_worker_pool_node() {
    expect_bottleneck worker-pool node
    unpinned
    start_app node app.js
    load '/?pool=3&sleep=15' -c 24
}

# A semaphore lets a thread that has just left it back in first, so some responses never wait.
case_worker_pool_python() {
    expect_bottleneck worker-pool python3
    unpinned
    start_app python3 app.py
    load '/?pool=4&sleep=10' -c 32
}

case_worker_pool_behind_a_proxy() {
    expect_bottleneck worker-pool node
    unpinned
    start_app node app.js 8081
    server="location / { proxy_pass http://$host:8081; }" start_nginx
    load '/?pool=2&sleep=10' -c 10
}

case_healthy_node() {
    healthy
    start_app node app.js
    load / -r 1000
}

case_healthy_python() {
    healthy
    start_app python3 app.py
    load '/?sleep=5' -c 10
}
