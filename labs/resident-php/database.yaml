name: One of 100,000 rows by PDO, the query builder and the ORM
target: http://127.0.0.1:8787/${route}
start: ./serve
services:
  mariadb: {start: ./database, ready: ./database ready}
options: {connections: 64, trial: 2s, warmup: 300ms}
repeats: 3
cooldown: 1s
parameters:
  workers: 4
matrix:
  route: [pdo, builder, orm]
