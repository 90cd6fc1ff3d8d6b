name: Strangers and members read, and comments purge the cache
base: http://127.0.0.1:8080
data:
  members: {file: ../members.csv}
scenarios:
  stranger:
    weight: 45
    steps:
      - {name: post, get: "/?p=${random(101, 120)}", expect: {status: 200}}
  member:
    weight: 4
    headers: {Cookie: "${members.cookie}"}
    steps:
      - {name: post, get: "/?p=${random(101, 120)}", expect: {status: 200, contains: wp-admin-bar-logout}}
  commenter:
    weight: 1
    headers: {Cookie: "${members.cookie}"}
    steps:
      - post: /wp-comments-post.php
        form: {comment_post_ID: "${random(101, 120)}", comment: "${uuid()}"}
        expect: {status: 302}
