# Every route, with what it must answer.
base: http://127.0.0.1:8787
steps:
  - get: /hello
    expect: {status: 200, contains: hello}
  - get: /wait
    expect: {status: 200}
  - get: /pdo
    expect: {status: 200, matches: 'user\d+@example\.com'}
  - get: /builder
    expect: {status: 200, matches: 'user\d+@example\.com'}
  - get: /orm
    expect: {status: 200, matches: 'user\d+@example\.com'}
