# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The reception desk's pages: PHP-FPM behind nginx.

# Each request logs in to PostgreSQL for one small query.
case_clinic_php_login_per_request() {
    expect_bottleneck upstream-connections 'php-fpm* postgres'
    advises_reuse
    cause no yes
    unpinned
    start_postgres
    PERSISTENT=$value start_reception 12
    closed_load '/reception.php?page=clock' 8
}

# All desks share one session, whose file stays locked until the page ends.
case_clinic_php_session_lock() {
    expect_bottleneck lock-contention 'php-fpm*'
    advises_shorter_lock
    cause late early
    measures_next_limit
    unpinned
    start_mariadb
    CLOSE_SESSION=$value start_reception 24
    closed_load '/reception.php?page=desk' 15
}

# The kiosk hashes a password with bcrypt for each request, on one core.
case_clinic_php_password_hash() {
    expect_bottleneck target-cpu 'php-fpm*'
    advises_less_cpu
    cause 8 5
    BCRYPT_COST=$value start_reception 6
    closed_load '/reception.php?page=kiosk' 11
}

# LOCK TABLES is held while the insurer is asked. Under the open load, all of PHP's workers end up waiting for it.
case_clinic_php_table_lock() {
    expect_bottleneck database-lock mariadbd
    advises_shorter_lock
    cause yes no latency
    unpinned
    start_mariadb
    sql_mariadb <<<'CREATE TABLE waiting_list (id INT AUTO_INCREMENT PRIMARY KEY, patient INT)'
    start_insurer 9ms
    LOCK_TABLES=$value start_reception 20
    open_load '/reception.php?page=waiting-list' 135
}

# Staff read two pages and think between them. The pages take about a third of the CPU.
case_clinic_healthy_busy_morning() {
    expect_health
    unpinned
    start_mariadb
    start_reception 40
    warm_up '/reception.php?page=day' -c 4 -d "$warm_seconds"
    run_plan 'users: 28' "{think: 20ms..180ms}, {get: '/reception.php?page=day'}, {think: 20ms..180ms}, {get: /small}"
}
