# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # labs/run reads packages, and sets name and out.
packages=(nginx-light php8.2-fpm php8.2-cli php8.2-opcache php8.2-msgpack php8.2-mysql tarantool mariadb-server)
page=http://127.0.0.1:8080/

prepare() {
  divide_cores $(($(nproc) - 1)) 1
  ulimit -n 16384
  seed 0
}

# seed SESSIONS: makes the snapshot that Tarantool starts from.
seed() {
  mkdir -p "seeds/$1"
  tarantool servers/seed.lua "seeds/$1" "$1"
  chown -R nobody "seeds/$1"
}

# with_servers COMMAND…: for what is not an experiment, and so starts no servers itself.
with_servers() {
  servers/start
  "$@"
  servers/stop
}

# overload BACKLOG OPTION…: requests arrive at a fixed rate, and time out if they wait too long.
overload() {
  backlog=$1 with_servers report "$name-overload-$1" run "$page" --access-log run/access.log "${@:2}"
}

crash_tests() {
  for log in none write fsync; do
    wal_mode=$log with_servers report "$name-crash-$log" run crash.yaml "$@"
  done
}

full() {
  local excess
  with_servers report "$name-knee" sweep "$page" -c 1,2,4,8,16,32,128 --trial 700ms --repeats 3
  excess=$(jq '.sweep.peak_per_second * 2 | round' "$out/$name-knee.json")
  for backlog in 128 4096; do
    overload "$backlog" --rate "$excess" --duration 4s --timeout 500ms -c 8000
  done

  report "$name-distance-50" compare distance.yaml
  report "$name-distance-sweep" compare distance.yaml -c 100,200,400

  seed 1000000
  report "$name-storage" compare storage.yaml

  crash_tests
  report "$name" compare experiment.yaml
}

check() {
  # shellcheck source-path=SCRIPTDIR
  source check.sh
}
