name: Apache against nginx under overload, in brief
target: visit.yaml
start: servers/serve
variants:
  apache: {parameters: {server: apache, workers: 150, cap: none}}
  nginx in 128M: {parameters: {server: nginx, workers: 5, cap: 128M}}
  apache in 128M: {parameters: {server: apache, workers: 150, cap: 128M}}
measure: sweep
options:
  connections: 1,4,30,100,280,1000
  trial: 2s
  timeout: 1500ms
  overload: 3s
  recovery-timeout: 8s
  warmup: 500ms
repeats: 1
cooldown: 5s
