name: Fill the caches with every post
base: http://127.0.0.1:8080
load: {users: 2, iterations: 20}
data:
  posts: {file: ../posts.csv}
steps:
  - {get: "/?p=${posts.id}", expect: {status: 200}}
