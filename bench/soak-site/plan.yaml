# The scenarios of bench/soak, which gives the origin and the load.
base: https://localhost
scenarios:
  visitor:
    browser: {forget: [cache, cookies, connections]}
    steps:
      - page: /
  member:
    steps:
      - post: /login
        form: {user: "member${random(1, 1000)}"}
      - think: 100ms..500ms
      - get: /form
        extract: {token: {css: "input[name=token]", attribute: value}}
      - post: /vote?id=${uuid()}
        json: {token: "${token}"}
        expect: {contains: thanks}
      - page: /
