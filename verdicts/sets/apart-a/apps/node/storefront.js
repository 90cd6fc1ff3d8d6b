// A storefront on Express, node-postgres and ioredis: node storefront.js PORT
'use strict';

const { execFileSync } = require('node:child_process');
const http = require('node:http');
const express = require('express');
const Redis = require('ioredis');
const { Pool } = require('pg');

const database = new Pool({ connectionString: 'postgres://app:app@127.0.0.1/app' });
const redis = new Redis({ host: '127.0.0.1', lazyConnect: true });
const agent = new http.Agent({ keepAlive: true });
const app = express();

const partnerUrl = (ms) => `http://127.0.0.1:9100/?ms=${ms}`;

function askPartner(ms) {
  return new Promise((resolve, reject) => {
    http.get(partnerUrl(ms), { agent }, (response) => response.on('end', resolve).resume()).on('error', reject);
  });
}

async function consumeJobs() {
  const queue = redis.duplicate();
  for (;;) await queue.blpop('jobs', 0);
}

app.get('/orders/lazy', async (request, response) => {
  const { rows } = await database.query('SELECT * FROM orders ORDER BY id DESC LIMIT 35');
  for (const order of rows) {
    const customer = await database.query('SELECT name FROM customers WHERE id = $1', [order.customer]);
    order.name = customer.rows[0].name;
  }
  response.json(rows);
});

app.get('/orders/joined', async (request, response) => {
  const { rows } = await database.query(
    'SELECT o.*, c.name FROM orders o JOIN customers c ON c.id = o.customer ORDER BY o.id DESC LIMIT 35',
  );
  response.json(rows);
});

app.get('/cart/keys', async (request, response) => response.json(await redis.keys('cart:42:*')));

app.get('/cart/set', async (request, response) => response.json(await redis.smembers('cart-items:42')));

app.get('/locate/shell', (request, response) => {
  response.send(execFileSync('curl', ['--silent', '--noproxy', '*', partnerUrl(28)]));
});

app.get('/locate/async', async (request, response) => {
  await askPartner(28);
  response.json({ ok: true });
});

// One request in eight misses the cache.
app.get('/feed', async (request, response) => {
  const views = await redis.incr('views');
  await askPartner(Math.random() < 1 / 8 ? 90 : 12);
  response.json({ views });
});

if (process.env.CONSUME_JOBS) consumeJobs();
app.listen(Number(process.argv[2]), '127.0.0.1');
