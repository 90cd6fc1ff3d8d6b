# 50 users who each wait 32 ms for the network can send 1,562 req/s at most, however fast the server is.
# lab.sh runs this unchanged, and again as a sweep over more users.
name: How much faster is the stub, seen from 32 ms away?
target: http://10.0.0.2:8080/
start: ip netns exec far servers/start
ready: ss --net far -Hltn | grep -q :8080
options: {connections: 50, trial: 1500ms, warmup: 300ms}
repeats: 3
cooldown: 1s
services:
  link:
    start: network/link 32
    ready: ip route get 10.0.0.2
variants:
  full:
  stub:
    parameters: {store: stub}
