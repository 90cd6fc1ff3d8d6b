# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# What watching costs, where it has most to read.

case_cost_at_10000_connections() {
    expect_cheap_watching
    (($(ulimit -Hn) >= 12000)) || skip "needs 12,000 descriptors"
    main='worker_rlimit_nofile 12000;' events='worker_connections 11000; multi_accept on;' listen=backlog=4096 start_nginx
    load /small -c 10000 -d 10
}
