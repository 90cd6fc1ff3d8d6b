name: Apache against nginx under overload, in 128 MB
target: visit.yaml
start: servers/serve
variants:
  apache: {parameters: {server: apache, workers: 150}}
  nginx: {parameters: {server: nginx, workers: 5}}
parameters:
  cap: 128M
measure: sweep
options:
  connections: 1,4,30,100,280,1000
  trial: 2s
  timeout: 1500ms
  overload: 3s
  recovery-timeout: 8s
  warmup: 500ms
repeats: 2
cooldown: 5s
