name: What do new connections and a proxy cost a resident PHP server?
target: http://127.0.0.1:8787/hello
start: ./serve
options: {connections: 64, trial: 2s, warmup: 300ms}
repeats: 4
cooldown: 1s
variants:
  direct:
  no-keepalive:
    options: {no-keepalive: true}
  nginx:
    target: http://127.0.0.1:8080/hello
    start: ./proxy
    parameters: {upstream_keepalive: "off", access_log: "on"}
