# For `bench/run sharing`: compiled searches and fixed bodies, which threads are most likely to share by accident.
visitors: returning
steps:
  - get: /login
    extract: {greeting: {regex: '(?<=wel)\w+'}}
  - get: /form
    extract: {token: {regex: '"token": "([^"]+)"'}}
  - post: /vote
    headers: {X-Token: "${token}"}
    body: choice=first
