// Another organisation's service: partner.js DELAY_MS [SLOTS]. It works on SLOTS requests at once, and queues the rest.
const http = require('node:http');

const delay = Number(process.argv[2]);
let free = Number(process.argv[3] ?? Infinity);
const queue = [];

function advance() {
  while (free > 0 && queue.length > 0) {
    const response = queue.shift();
    free -= 1;
    setTimeout(() => {
      response.end('available\n');
      free += 1;
      advance();
    }, delay * (0.8 + 0.4 * Math.random()));
  }
}

http.createServer((_, response) => {
  queue.push(response);
  advance();
}).listen(9000, '0.0.0.0');
