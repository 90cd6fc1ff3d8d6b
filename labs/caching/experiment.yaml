name: What does each cache give anonymous users?
target: plans/anonymous.yaml
start: servers/web
reset: servers/warm
services:
  mariadb: {start: servers/database, ready: servers/sql -e "DO 1"}
measure: capacity
repeats: 1
cooldown: 1s
# A rate is only where the search starts.
variants:
  # Too slow for a short search, so it is saturated with four users.
  no-cache: {parameters: {step: no-cache}, measure: load, options: {connections: 4, duration: 5s}}
  opcache: {parameters: {step: opcache}, options: {rate: 15, trial: 1s, duration: 3s}}
  database: {parameters: {step: database}, options: {rate: 1000, trial: 1s, duration: 3s}}
  apcu: {parameters: {step: apcu}, options: {rate: 2000, trial: 1s, duration: 3s}}
  varnish: {parameters: {step: varnish}, options: {rate: 8000, trial: 1s, duration: 3s}}
