name: Apache against nginx under overload
target: visit.yaml
start: servers/serve
variants:
  apache: {parameters: {server: apache, workers: 150}}
  nginx: {parameters: {server: nginx, workers: 5}}
matrix:
  # 1536M is the published machine's memory. 128M is less than 150 Apache workers need.
  cap: [none, 1536M, 128M]
measure: sweep
options:
  connections: 1,4,30,100,280,1000
  trial: 2s
  # A trial must outlast the timeout, or no request could be seen to time out.
  timeout: 1500ms
  overload: 3s
  recovery-timeout: 8s
  warmup: 500ms
repeats: 3
cooldown: 5s
