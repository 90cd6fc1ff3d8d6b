name: What do reuse, resumption, gzip and HTTP/2 each cost?
target: https://127.0.0.1:8443/
start: ./serve
repeats: 3
cooldown: 2s
parameters: {encoding: identity}
options:
  page: true
  insecure: true
  header: "Accept-Encoding: ${encoding}"
  connections: 16
  trial: 2s
  warmup: 300ms
variants:
  # The baseline: HTTP/1.1, connections that are kept, and no compression.
  reused:
  gzip:
    parameters: {encoding: gzip}
  http2:
    options: {http2: true}
  new-visitors:
    options: {visitors: new}
  new-resumed:
    options: {no-keepalive: true}
  new-full:
    options: {no-keepalive: true, no-tls-resume: true}
