# shellcheck shell=bash disable=SC2034,SC2154 # labs/run reads packages and sets name.
packages=(wordpress wordpress-theme-twentytwentythree mariadb-server nginx-light varnish
  php-fpm php-cli php-mysql php-apcu php-mbstring php8.2-opcache)

# PHP reads servers/php.ini alone, and nothing in /etc.
export PHP_INI_SCAN_DIR=''

start_database() {
  servers/database 2>mariadb.log &
  database=$!
  until servers/sql -e 'DO 1' 2>/dev/null; do
    kill -0 "$database" 2>/dev/null || fail "MariaDB did not start: $(tail -1 mariadb.log)"
    sleep 0.1
  done
}

start_web() {
  step=$1 servers/web &>web.log &
  web=$!
  until [[ $(ss -Hlt sport 8080) ]]; do
    kill -0 "$web" 2>/dev/null || fail "the step $1 did not start: $(tail -1 web.log)"
    sleep 0.1
  done
}

stop() {
  kill "$1"
  wait "$1" || true
}

prepare() {
  # Debian's copy is full of links, and its wp-config.php reads /etc.
  mkdir wordpress
  cp -rLp /usr/share/wordpress/{*.php,wp-admin,wp-content,wp-includes} wordpress
  cp -r site/. wordpress
  install -d -o nobody mariadb
  mariadb-install-db --no-defaults --user=nobody --datadir="$LAB/mariadb" --skip-test-db &>mariadb.log ||
    fail "MariaDB could not be set up: $(tail -1 mariadb.log)"
  start_database
  servers/sql <<<'CREATE DATABASE wordpress; CREATE USER wordpress@localhost;
    GRANT ALL ON wordpress.* TO wordpress@localhost;
    CREATE TABLE wordpress.pages (uri VARBINARY(255) PRIMARY KEY, html MEDIUMBLOB NOT NULL)'
  php -c servers/php.ini seed.php >members.csv
  { echo id && servers/sql wordpress -e 'SELECT ID FROM wp_posts WHERE post_title LIKE "Voyage %"'; } >posts.csv
  stop "$database"
}

# These are single runs, because their reports give each scenario's latency apart.
hammer() {
  local step
  start_database
  for step in apcu varnish; do
    start_web "$step"
    report "$name-$step-search" run plans/search.yaml --warmup 1s
    report "$name-$step-search-and-hammer" run plans/search-and-hammer.yaml --warmup 1s
    stop "$web"
  done
  stop "$database"
}

full() {
  report "$name-logged-in" compare logged-in.yaml
  report "$name-mixed" compare mixed.yaml
  hammer
  report "$name" compare experiment.yaml
}

check() {
  local step
  start_database
  for step in no-cache opcache database apcu varnish; do
    start_web "$step"
    case $step in
      no-cache | opcache) plimsoll run plans/logged-in.yaml -c 1 -n 1 --quiet --require errors=0 ;;
      *) plimsoll run plans/check-purge.yaml --quiet ;;
    esac || fail "the step $step gave wrong responses"
    if [[ $step == varnish ]]; then
      step=$step servers/warm
      report "$name-check" run plans/anonymous.yaml --rate 200 --duration 1s --quiet
    fi
    stop "$web"
  done
  stop "$database"
  jq -e 'any(.verdict.findings[]; .id == "cache-only")' "$out/$name-check.json" >/dev/null ||
    fail "the verdict does not say that Varnish's step tests only the cache"
}
