// The portal in which patients see their appointments.
'use strict';

const { execFile, execFileSync } = require('node:child_process');
const http = require('node:http');
const { text } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');
const { promisify } = require('node:util');
const express = require('express');
const Redis = require('ioredis');

const { ARCHIVE_MS, INSURER, PORT, RECORDS, REDIS } = process.env;
const WARD = Array.from({ length: 18 }, (_, bed) => bed);
// Stands for a command that waits for the printer.
const PRINT_LABEL = ['sleep', ['0.022']];

const app = express();
const agent = new http.Agent({ keepAlive: true });
const redis = REDIS && new Redis({ host: REDIS });

function route(path, handler) {
  app.get(path, (request, response, next) => handler().then((body) => response.json(body), next));
}

async function get(url) {
  const response = await new Promise((resolve, reject) => http.get(url, { agent }, resolve).on('error', reject));
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}`);
  return body;
}

const checkCover = (patients) => get(`http://${INSURER}/cover?patients=${patients}`);

function renderCalendar() {
  const slots = Array.from({ length: 3000 }, (_, slot) => new Date(slot * 900_000).toISOString());
  return slots.filter((slot) => slot.includes('T09:00')).join();
}

route('/label-sync', async () => String(execFileSync(...PRINT_LABEL)));
route('/label', async () => (await promisify(execFile)(...PRINT_LABEL)).stdout);

route('/calendar', async () => {
  await redis.get('session:7');
  return renderCalendar();
});
route('/calendar-cached', async () => {
  let [, calendar] = await redis.mget('session:7', 'calendar');
  if (!calendar) {
    calendar = renderCalendar();
    await redis.set('calendar', calendar);
  }
  return calendar;
});

route('/ward', async () => {
  const covers = [];
  for (const patient of WARD) covers.push(await checkCover([patient]));
  return covers;
});
route('/ward-at-once', () => checkCover(WARD));

route('/holds-by-pattern', () => redis.keys('hold:7:*'));
route('/holds', () => redis.smembers('holds:7'));

route('/scan', () => sleep(Number(ARCHIVE_MS), 'scan'));
route('/summary', () => get(`http://${RECORDS}/history?ms=13&render=0.3`));

route('/home', async () => ({
  session: await redis.get('session:7'),
  visits: await redis.incr('visits:7'),
  holds: await redis.smembers('holds:7'),
  cover: await checkCover([7]),
}));

app.listen(Number(PORT), '127.0.0.1');
