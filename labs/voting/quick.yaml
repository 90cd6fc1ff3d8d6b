name: What do the database, and connecting to it, cost a voting page?
target: http://127.0.0.1:8080/
start: servers/start
options: {connections: 32, trial: 3s, warmup: 300ms}
repeats: 5
cooldown: 1s
variants:
  full:
  persistent:
    parameters: {store: tarantool-persistent}
  stub:
    parameters: {store: stub}
