name: What does each cache give anonymous visitors?
target: plans/anonymous.yaml
start: servers/web
reset: servers/warm
services:
  mariadb: {start: servers/database, ready: servers/sql -e "DO 1"}
measure: capacity
options: {trial: 1s, duration: 3s}
repeats: 1
cooldown: 1s
# A rate is only where the search starts.
variants:
  # Too slow for a short search, so it is saturated with four users.
  no-cache: {parameters: {step: no-cache}, measure: load, options: {connections: 4, duration: 5s}}
  opcache: {parameters: {step: opcache}, options: {rate: 25}}
  database: {parameters: {step: database}, options: {rate: 1000}}
  apcu: {parameters: {step: apcu}, options: {rate: 2000}}
  varnish: {parameters: {step: varnish}, options: {rate: 8000}}
