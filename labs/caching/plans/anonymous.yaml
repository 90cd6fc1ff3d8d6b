name: Strangers read posts
base: http://127.0.0.1:8080
steps:
  - {name: post, get: "/?p=${random(101, 120)}", expect: {status: 200}}
