name: What do new connections, TLS and a proxy cost a resident PHP server?
target: http://127.0.0.1:8787/hello
start: ./serve
options: {connections: 64, trial: 2s, warmup: 300ms}
repeats: 3
cooldown: 1s
variants:
  direct:
  no-keepalive:
    options: {no-keepalive: true}
  https:
    target: https://127.0.0.1:8787/hello
    parameters: {scheme: https}
    options: {insecure: true}
  https-no-keepalive:
    target: https://127.0.0.1:8787/hello
    parameters: {scheme: https}
    options: {insecure: true, no-keepalive: true}
  nginx:
    target: http://127.0.0.1:8080/hello
    start: ./proxy
    parameters: {upstream_keepalive: "off", access_log: "on"}
  nginx-no-log:
    target: http://127.0.0.1:8080/hello
    start: ./proxy
    parameters: {upstream_keepalive: "off", access_log: "off"}
  nginx-keepalive:
    target: http://127.0.0.1:8080/hello
    start: ./proxy
    parameters: {upstream_keepalive: "on", access_log: "on"}
  nginx-keepalive-no-log:
    target: http://127.0.0.1:8080/hello
    start: ./proxy
    parameters: {upstream_keepalive: "on", access_log: "off"}
