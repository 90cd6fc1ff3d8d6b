name: How many workers for 2 ms of blocking I/O?
target: http://127.0.0.1:8787/wait
start: ./serve
# The kernel assigns connections to PHP workers by a hash, so many are needed for every worker to get one.
options: {connections: 128, trial: 2s, warmup: 300ms}
repeats: 3
cooldown: 1s
matrix:
  workers: [1, 4, 8, 32]
