// A server with one event loop. Its one argument is the port; the query sets a response's cost, in milliseconds.

const http = require("http");

const waiting = [];
let working = 0;

function next() {
  if (waiting.length === 0 || working >= waiting[0].pool) return;
  const { spin, sleep, response } = waiting.shift();
  working++;
  for (const until = performance.now() + spin; performance.now() < until; );
  const finish = () => {
    response.end("ok\n");
    working--;
    next();
  };
  if (sleep > 0) setTimeout(finish, sleep);
  else finish();
}

http
  .createServer((request, response) => {
    const query = new URL(request.url, "http://localhost").searchParams;
    const [spin, sleep, pool] = ["spin", "sleep", "pool"].map((name) => Number(query.get(name)));
    waiting.push({ spin, sleep, pool: pool || Infinity, response });
    next();
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
