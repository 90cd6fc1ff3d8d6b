# shellcheck shell=bash

# launch NAME PORT-OR-SOCKET COMMAND…: starts a server on the servers' cores, and returns once it listens.
launch() {
  local name=$1 address=$2
  shift 2
  taskset -c "$SERVER_CORES" "$@" >>"run/$name.log" 2>&1 &
  echo $! >"run/$name.process"
  until ss -Hlntx | grep -F -- "$address " >/dev/null; do
    kill -0 $! 2>/dev/null || { echo "$name did not start:" && tail "run/$name.log" && exit 1; } >&2
    sleep 0.02
  done
}

# end NAME SIGNAL: returns once that server is gone.
end() {
  local pid
  pid=$(<"run/$1.process")
  kill "-$2" "$pid"
  while kill -0 "$pid" 2>/dev/null; do sleep 0.01; done
}

launch_tarantool() { launch tarantool :3301 tarantool servers/tarantool.lua; }
