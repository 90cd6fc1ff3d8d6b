name: A search, which no cache keeps
base: http://127.0.0.1:8080
scenarios:
  uncached:
    load: {rate: 10/s, duration: 5s}
    steps:
      - {name: search, get: "/?s=Voyage", expect: {status: 200, contains: "Voyage 1"}}
