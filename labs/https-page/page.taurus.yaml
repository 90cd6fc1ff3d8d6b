# The page for Taurus: a connection for each request, and no Accept-Encoding.
execution:
  - scenario: page
    concurrency: 16
    hold-for: 30s
scenarios:
  page:
    default-address: https://127.0.0.1:8443
    keepalive: false
    store-cache: false
    retrieve-resources: true
    requests:
      - /
