name: Where does a voting page's time go?
target: http://127.0.0.1:8080/
start: servers/start
# With no round trip to wait for, 32 users are well past the knee, and keep the servers' CPU full.
options: {connections: 32, trial: 2s, warmup: 300ms}
repeats: 6
cooldown: 1s
services:
  mariadb:
    start: servers/mariadb serve
    ready: servers/mariadb seed
variants:
  full:
  stub:
    parameters: {store: stub}
  connect-only:
    parameters: {store: connect-only}
  persistent:
    parameters: {store: tarantool-persistent}
  log-off:
    parameters: {wal_mode: none}
  mariadb:
    parameters: {store: mariadb}
    reset: servers/mariadb sql 'TRUNCATE voting.sessions'
