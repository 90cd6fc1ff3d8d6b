// A small store on Express, pg and ioredis.
//
// In a query, `ms` is how long the slow part takes, and `kb` is CPU work: kilobytes to hash. POOL in the environment
// limits the connections to PostgreSQL.

const { execFile, execFileSync } = require("node:child_process");
const { createHash, randomInt } = require("node:crypto");
const { setTimeout: sleep } = require("node:timers/promises");
const { promisify } = require("node:util");
const express = require("express");
const Redis = require("ioredis");
const { Pool } = require("pg");

const app = express();
const pool = new Pool({ max: Number(process.env.POOL ?? 32) });
const redis = new Redis({ host: "127.0.0.1", lazyConnect: true });
const page = Buffer.alloc(1 << 20);

function route(path, work) {
  app.get(path, async ({ query }, response) => {
    await work({ ms: Number(query.ms), products: Number(query.products) });
    const hashed = page.subarray(0, Number(query.kb ?? 0) << 10);
    response.end(createHash("md5").update(hashed).digest("hex"));
  });
}

// Stands for a query that waits for storage.
route("/report", ({ ms }) => pool.query("SELECT pg_sleep($1)", [ms / 1000]));

route("/reserve", async ({ ms, products }) => {
  const client = await pool.connect();
  try {
    await client.query("BEGIN");
    await client.query("UPDATE products SET stock = stock - 1 WHERE id = $1", [1 + randomInt(products)]);
    await sleep(ms);
    await client.query("COMMIT");
  } finally {
    client.release();
  }
});

// `sleep` stands for a tool that fetches the invoice.
route("/invoice", ({ ms }) => promisify(execFile)("sleep", [`${ms / 1000}`]));
route("/invoice-sync", ({ ms }) => execFileSync("sleep", [`${ms / 1000}`]));

route("/cart", () => redis.smembers(`cart:${randomInt(1000)}`));
route("/cart-by-keys", () => redis.keys(`cart:${randomInt(1000)}:*`));

// The times are exponentially distributed, with a mean of `ms`.
route("/search", ({ ms }) => sleep(-ms * Math.log(1 - Math.random())));

app.listen(Number(process.env.PORT), "127.0.0.1");
