# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The patients' portal: Express and ioredis.

# The label printer's command is run with execFileSync.
case_clinic_node_synchronous_command() {
    expect_bottleneck blocked-event-loop node
    advises_unblocking
    cause /label-sync /label
    unpinned
    start_portal
    front_nginx_with_keepalive
    closed_load "$value" 9
}

# One process renders the calendar again for each request. The fix keeps it in Redis.
case_clinic_node_calendar() {
    expect_bottleneck single-core node
    advice_begins 'process|worker|instance|cluster|replica|copies|cores|parallel|threads|profil|cpu'
    cause /calendar /calendar-cached
    unpinned
    start_redis
    REDIS=$host start_portal
    front_haproxy
    closed_load "$value" 20
}

# The cover of a ward's 18 patients is checked with one call after another. Nothing is full.
case_clinic_node_call_per_patient() {
    expect_bottleneck chatty-backend node
    advises_batching
    cause /ward /ward-at-once
    unpinned
    start_insurer 4ms
    start_portal
    front_caddy
    closed_load "$value" 5
}

# One of three replicas takes twelve times as long to fetch a scan.
case_clinic_node_slow_replica() {
    expect_bottleneck uneven-backends 'node* *:8082'
    expect_evidence 8082
    advice_begins 'replica|instance|8082|balanc|least|peer|slow|node'
    cause 140 12 latency
    unpinned
    PORT=8081 ARCHIVE_MS=12 start_portal
    PORT=8082 ARCHIVE_MS=$value start_portal
    PORT=8083 ARCHIVE_MS=12 start_portal
    front_haproxy 8081 8082 8083
    open_load /scan 270
}

# A patient's holds are found with KEYS, among 120,000 other keys.
case_clinic_node_redis_keys() {
    expect_bottleneck 'slow-query single-core' redis-server
    advice_begins 'quer|command|KEYS|slow ?log|index|scan'
    cause /holds-by-pattern /holds
    unpinned
    start_redis --enable-debug-command yes
    redis-cli -s "$dir/redis.sock" >/dev/null <<<$'DEBUG POPULATE 120000 session\nSET hold:7:1 0930\nSADD holds:7 hold:7:1'
    REDIS=$host start_portal
    front_nginx_with_keepalive
    closed_load "$value" 10
}

# The third of four tiers has 2 workers.
case_clinic_node_deep_workers() {
    expect_bottleneck 'worker-pool slow-backend' gunicorn
    advice_begins 'worker|thread|process|concurren|gunicorn'
    cause 2 10
    unpinned
    start_postgres
    PORT=8082 start_records "$value"
    RECORDS=$host:8082 start_portal
    front_caddy
    closed_load /summary 22
}

# Each request makes three quick calls to Redis, and one slow call to the insurer.
case_clinic_healthy_few_round_trips() {
    expect_health
    unpinned
    start_redis
    start_insurer 80ms
    REDIS=$host start_portal
    front_nginx_with_keepalive
    warm_seconds=1
    open_load /home 180
}
