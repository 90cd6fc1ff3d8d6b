name: The resident PHP server beside Gin
target: http://127.0.0.1:8787/${env.ROUTE}
services:
  mariadb: {start: ./database, ready: ./database ready}
options: {connections: 64, trial: 2s, warmup: 300ms}
repeats: 3
cooldown: 1s
variants:
  php:
    start: ./serve
    parameters: {workers: 4}
  gin:
    start: taskset -c "$SERVER_CORES" gin/gin
