name: Does every route answer, by every way in?
target: routes.yaml
start: ./serve
services:
  mariadb: {start: ./database, ready: ./database ready}
options: {connections: 2, requests: 20, warmup: 0s}
repeats: 1
cooldown: 0s
parameters:
  workers: 2
variants:
  direct:
  https:
    parameters: {scheme: https}
    options: {base: "https://127.0.0.1:8787", insecure: true}
  nginx:
    start: ./proxy
    parameters: {upstream_keepalive: "off", access_log: "off"}
    options: {base: "http://127.0.0.1:8080"}
  nginx-keepalive:
    start: ./proxy
    parameters: {upstream_keepalive: "on", access_log: "on"}
    options: {base: "http://127.0.0.1:8080"}
