# For `bench/run sharing`: the counters that all virtual users share. If they are not reported, the check is broken.
data:
  rows: {file: rows.csv}
steps:
  - get: /login?number=${sequence()}&name=${rows.name}
