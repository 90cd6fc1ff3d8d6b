# For `bench/run sharing`: the counters that all users have in common. They must be found, or the check is blind.
data:
  rows: {file: rows.csv}
steps:
  - get: /login?number=${sequence()}&name=${rows.name}
