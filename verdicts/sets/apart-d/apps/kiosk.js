// The back end of the self-service kiosks.
const { execFile, execFileSync } = require('node:child_process');
const http = require('node:http');

const agent = new http.Agent({ keepAlive: true });
const titles = Array.from({ length: 9000 }, (_, n) => `Volume ${(n * 7919) % 9001} of the collected works`);
const collator = new Intl.Collator('en', { numeric: true });
const sortTitles = () => [...titles].sort(collator.compare);
const sorted = sortTitles();
// Stands for a tool that waits for the receipt printer.
const printer = ['sleep', ['0.03']];

function fail(response, error) {
  response.statusCode = 502;
  response.end(error.message);
}

const routes = {
  '/browse': (response, query) => {
    response.end(JSON.stringify((query.get('sort') === 'always' ? sortTitles() : sorted).slice(0, 30)));
  },
  '/receipt': (response, query) => {
    if (query.get('call') === 'sync') {
      execFileSync(...printer);
      response.end('printed\n');
    } else {
      execFile(...printer, (error) => (error ? fail(response, error) : response.end('printed\n')));
    }
  },
  '/ebook': (response) => {
    http.get({ host: process.env.PARTNER, port: 9000, agent }, (licence) => licence.pipe(response))
      .on('error', (error) => fail(response, error));
  },
};

http.createServer((request, response) => {
  const url = new URL(request.url, 'http://localhost');
  const route = routes[url.pathname];
  if (route) route(response, url.searchParams);
  else response.writeHead(404).end();
}).listen(8080, '127.0.0.1');
