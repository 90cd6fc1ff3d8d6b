name: A page is cached, a member bypasses it, and a comment purges it
base: http://127.0.0.1:8080
load: {users: 1, iterations: 1}
data:
  members: {file: ../members.csv}
steps:
  - {name: first visit, get: "/?p=101", expect: {headers: {X-Cache: MISS}}}
  - {name: second visit, get: "/?p=101", expect: {headers: {X-Cache: HIT}, contains: Voyage 101}}
  - name: member
    get: /?p=101
    headers: {Cookie: "${members.cookie}"}
    expect: {headers: {X-Cache: MISS}, contains: wp-admin-bar-logout}
  - post: /wp-comments-post.php
    headers: {Cookie: "${members.cookie}"}
    form: {comment_post_ID: "101", comment: Fair winds}
    expect: {status: 302}
  - name: after the comment
    get: /?p=101
    expect: {headers: {X-Cache: MISS}, contains: Fair winds, lacks: wp-admin-bar-logout}
require: [errors=0]
