// The shop's storefront API, on Fastify. Environment variables choose its faults.
'use strict';

const { execFile, execFileSync } = require('node:child_process');
const { promisify } = require('node:util');
const Redis = require('ioredis');
const { Pool } = require('pg');
const app = require('fastify')();

const { env } = process;
const redis = new Redis({ host: '127.0.0.1', lazyConnect: true });
const db = new Pool({ connectionString: env.DB_URL, max: Number(env.DB_POOL ?? 10) });

// Stands for the command that waits for the ticket printer.
const printCommand = ['sleep', ['0.03']];

app.get('/print', async () => {
  if (env.PRINT === 'sync') execFileSync(...printCommand);
  else await promisify(execFile)(...printCommand);
  return { printed: true };
});

const events = Array.from({ length: 600 }, (_, id) => ({ id, name: `Concert ${(id * 7919) % 600}`, cents: 1500 + id }));
const euros = new Intl.NumberFormat('de-DE', { style: 'currency', currency: 'EUR' });
const programme = () =>
  events
    .map(({ id, name, cents }) => ({ id, name, price: euros.format(cents / 100) }))
    .sort((a, b) => a.name.localeCompare(b.name))
    .slice(0, 20);
const cachedProgramme = programme();

app.get('/programme', async () => (env.PROGRAMME === 'cached' ? cachedProgramme : programme()));

app.get('/basket', async () =>
  env.BASKET === 'keys' ? redis.keys('basket:4242:*') : redis.smembers('basket-items:4242'));

const seats = Array.from({ length: 70 }, (_, seat) => `seat:${seat}`);

app.get('/seats', async () => {
  if (env.SEATS === 'together') return redis.mget(seats);
  const states = [];
  for (const seat of seats) states.push(await redis.get(seat));
  return states;
});

app.get('/event', async () => (await db.query('SELECT name, sold FROM events WHERE id = $1', [7])).rows);

app.get('/balance', async () => (await db.query('SELECT balance($1)', [7])).rows);

app.listen({ host: '127.0.0.1', port: Number(env.PORT ?? 8080) });
