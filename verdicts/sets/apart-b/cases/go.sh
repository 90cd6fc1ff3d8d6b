# shellcheck shell=bash disable=SC2154,SC2034 # `stage`, the servers and the cases share the variables.
# The sales API: net/http and database/sql.

# One mutex for all halls is held across a query and a call to the venue.
case_shop_go_one_lock_for_all_halls() {
    expect_bottleneck lock-contention boxoffice
    advise_on_lock
    cause 1 512
    unpinned
    use_partner 6ms
    shop_postgres
    start_boxoffice 8080 DB_DRIVER=pgx "DB_URL=$postgres_url" "HALL_LOCKS=$value"
    warm_up /hold -c 20
    load /hold -c 20
}

# Each of five pooled connections is idle in a transaction while a card is charged.
case_shop_go_pool_held_during_payment() {
    expect_bottleneck connection-pool boxoffice
    advice_begins 'pool|connections|transaction'
    advice_avoids "$more_capacity"
    cause 5 60
    measures_next_limit
    unpinned
    use_partner 28ms
    shop_postgres
    start_boxoffice 8081 DB_DRIVER=pgx "DB_URL=$postgres_url" "DB_POOL=$value" HASH_ROUNDS=4000
    caddy_before 8081
    warm_up /buy -c 48
    load /buy -c 48
}

# Everyone buys for the same concert, whose row stays locked while the card is charged.
case_shop_go_one_concert_on_sale() {
    expect_bottleneck database-lock mariadbd
    advise_on_lock
    cause 1 2000
    measures_next_limit
    unpinned
    use_partner 9ms
    shop_mariadb
    start_boxoffice 8081 DB_DRIVER=mysql 'DB_URL=app:app@tcp(127.0.0.1)/app' "EVENTS_ON_SALE=$value" DB_POOL=25 \
        HASH_ROUNDS=5000
    nginx_before 'server 127.0.0.1:8081;'
    warm_up /buy -c 36
    load /buy -c 36
}

# Keep-alive is off in the client of an internal service, so every call pays for a TLS handshake.
case_shop_go_handshake_for_each_quote() {
    expect_bottleneck upstream-connections boxoffice
    advise_on_reuse
    cause off on
    unpinned
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=quotes -addext subjectAltName=IP:127.0.0.1 \
        -keyout key.pem -out cert.pem 2>/dev/null
    start_partner 9100 -delay 2ms -cert cert.pem -key key.pem
    start_boxoffice 8080 PARTNER_URL=https://127.0.0.1:9100/ PARTNER_CA=cert.pem "KEEP_ALIVE=$value"
    load /quote -c 28
}

# Logins arrive faster than the cores can hash their passwords.
case_shop_go_login_rush() {
    expect_bottleneck target-cpu boxoffice
    advise_on_cpu
    cause 18000 1800 latency
    unpinned
    start_boxoffice 8081 "HASH_ROUNDS=$value"
    haproxy_before 'server a 127.0.0.1:8081'
    load /login -r 190 --arrivals poisson --seed 1
}

# One of three replicas was deployed with the address of a distant region.
case_shop_go_replica_in_wrong_region() {
    expect_bottleneck uneven-backends 'boxoffice* *:8082'
    expect_evidence 8082
    advice_begins '8082|replica|instance|backend|balanc|least'
    advice_avoids "$more_capacity"
    cause 9101 9100
    unpinned
    unseen start_both_regions
    start_boxoffice 8081 "PARTNER_URL=http://$far:9100/"
    start_boxoffice 8082 "PARTNER_URL=http://$far:$value/"
    start_boxoffice 8083 "PARTNER_URL=http://$far:9100/"
    haproxy_before 'server a 127.0.0.1:8081' 'server b 127.0.0.1:8082' 'server c 127.0.0.1:8083'
    load /quote -c 15
}

start_both_regions() {
    start_partner 9100 -delay 12ms
    start_partner 9101 -delay 110ms
}

# Healthy: the partner takes a third of a second, and serves any number of calls at once.
case_shop_go_slow_partner_with_room() {
    expect_health
    unpinned
    use_partner 320ms
    start_boxoffice 8081
    nginx_before 'server 127.0.0.1:8081;'
    load /quote -c 64 --warmup 1s
}

# Healthy: one replica gets four times the requests of each other one, as its weight says, and all have room.
case_shop_go_weighted_replicas() {
    expect_health
    unpinned
    use_partner 15ms
    start_boxoffice 8081
    start_boxoffice 8082
    start_boxoffice 8083
    haproxy_before 'server a 127.0.0.1:8081 weight 4 maxconn 100' 'server b 127.0.0.1:8082 maxconn 25' \
        'server c 127.0.0.1:8083 maxconn 25'
    load /quote -r 420
}
