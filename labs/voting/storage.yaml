name: Do a million stored sessions, or a snapshot, slow the page?
target: http://127.0.0.1:8080/
start: servers/start
options: {connections: 32, trial: 2s, warmup: 300ms}
repeats: 5
cooldown: 1s
variants:
  no-sessions:
  million:
    parameters: {sessions: 1000000}
  million-in-snapshot:
    parameters: {sessions: 1000000, snapshots: nonstop}
