# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Plans, whose steps differ widely in speed.

case_worker_pool_in_a_plan() {
    expect_bottleneck worker-pool node
    unpinned
    start_app node app.js
    run_plan 'users: 16' "{get: /}, {get: '/?pool=2&sleep=10'}"
}

case_healthy_mixed_steps() {
    healthy
    start_php 16
    run_plan 'users: 12' "{get: /small}, {get: '/work.php?sleep=50'}, {get: '/work.php?sleep=49'}, {get: '/work.php?sleep=51'}"
}

case_healthy_think_time() {
    healthy
    start_php 16
    run_plan 'users: 60' "{get: /small}, {get: '/work.php?sleep=1'}, {think: 1.4s}"
}
