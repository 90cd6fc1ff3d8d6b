name: Does kill -9 of Tarantool lose sessions that were acknowledged?
base: http://127.0.0.1:8080
load: {users: 8, duration: 4s}
# Every visit is a first one, and so writes a new session.
cookies: false
crash:
  at: 2s
  run: servers/crash-tarantool
  read_back:
    - get: /session?id=${id}
      expect: {status: 200, contains: "${id}"}
steps:
  - get: /
    extract: {id: {header: Set-Cookie, regex: "session=([-0-9a-f]+)"}}
    remember: [id]
