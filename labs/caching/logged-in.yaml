name: What does each cache give logged-in users?
target: plans/logged-in.yaml
start: servers/web
reset: servers/warm
services:
  mariadb: {start: servers/database, ready: servers/sql -e "DO 1"}
# More users than cores keep every step saturated, in a fraction of the time that a search takes at such low rates.
options: {connections: 4, duration: 4s}
repeats: 1
cooldown: 1s
matrix:
  step: [no-cache, opcache, database, apcu, varnish]
