name: What do opcache alone, APCu and Varnish give anonymous users?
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
  opcache: {parameters: {step: opcache}, options: {rate: 15, trial: 1s, duration: 3s}}
  apcu: {parameters: {step: apcu}, options: {rate: 2000, trial: 1s, duration: 3s}}
  varnish: {parameters: {step: varnish}, options: {rate: 8000, trial: 1s, duration: 3s}}
