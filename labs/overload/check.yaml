name: Do both stacks serve the wiki, with and without a cap?
target: visit.yaml
start: servers/serve
variants:
  apache: {parameters: {server: apache, workers: 150}}
  nginx: {parameters: {server: nginx, workers: 5}}
matrix:
  cap: [none, 1536M]
options:
  connections: 2
  requests: 20
  warmup: 200ms
repeats: 1
cooldown: 0s
