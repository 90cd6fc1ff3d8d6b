# A new user reads one page. A PHP error can come with status 200, so look for the page's own text.
name: Read the wiki
base: http://127.0.0.1:8080
visitors: new
steps:
  - name: page
    get: /doku.php?id=start
    expect: {contains: Before sailing}
