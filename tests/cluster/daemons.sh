# shellcheck shell=bash
# Starting the cluster's programs, and waiting for them.

declare -A daemons

# start PROGRAM ARGUMENT… gives it a session of its own, so that it outlasts a Ctrl-C that the command handles.
start() {
  setsid "$@" </dev/null &>"${logs:?}/$1.log" &
  daemons[$1]=$!
  disown
}

# await WHAT COMMAND… repeats the command until it succeeds.
await() {
  local what=$1 deadline=$((SECONDS + 120)) name
  shift
  until "$@" </dev/null &>"$logs/await.log"; do
    for name in "${!daemons[@]}"; do
      [[ -d /proc/${daemons[$name]} ]] || give_up "$name ended" "$logs/$name.log"
    done
    ((SECONDS < deadline)) || give_up "$what was not ready in two minutes" "$logs"/*.log
    sleep 0.3
  done
}

# give_up WHY LOG…
give_up() {
  tail --verbose --lines 15 "${@:2}" >&2
  echo "The cluster did not start: $1." >&2
  exit 2
}
