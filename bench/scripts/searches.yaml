# For `bench/run sharing`: what threads are most apt to share unseen, which is compiled searches and fixed bodies.
visitors: returning
steps:
  - get: /login
    extract: {greeting: {regex: '(?<=wel)\w+'}}
  - get: /form
    extract: {token: {regex: '"token": "([^"]+)"'}}
  - post: /vote
    headers: {X-Token: "${token}"}
    body: choice=first
