name: Members read posts
base: http://127.0.0.1:8080
data:
  members: {file: ../members.csv}
headers: {Cookie: "${members.cookie}"}
steps:
  # A bad cookie gets the strangers' page with status 200, so look for the members' toolbar.
  - {name: post, get: "/?p=${random(101, 120)}", expect: {status: 200, contains: wp-admin-bar-logout}}
