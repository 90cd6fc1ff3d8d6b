name: A search, while the cached front page is hammered
base: http://127.0.0.1:8080
scenarios:
  uncached:
    load: {rate: 10/s, duration: 5s}
    steps:
      - {name: search, get: "/?s=Voyage", expect: {status: 200, contains: "Voyage 1"}}
  cached:
    load: {users: 64, duration: 5s}
    steps:
      - {name: front page, get: /, expect: {status: 200}}
