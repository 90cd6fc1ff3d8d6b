"""An account service on FastAPI, with an asynchronous and a blocking PostgreSQL driver."""

import asyncio
import os
import random

import asyncpg
import psycopg2
from fastapi import FastAPI

DATABASE = "postgres://app:app@127.0.0.1/app"
BALANCE = "SELECT 42, pg_sleep(0.010 + random() * 0.006)"

app = FastAPI()


@app.on_event("startup")
async def connect() -> None:
    size = int(os.environ["POOL"])
    app.state.pool = await asyncpg.create_pool(DATABASE, min_size=size, max_size=size)
    app.state.connection = psycopg2.connect(DATABASE)
    app.state.connection.autocommit = True


@app.get("/balance/psycopg2")
async def blocking_balance() -> int:
    with app.state.connection.cursor() as cursor:
        cursor.execute(BALANCE)
        return cursor.fetchone()[0]


@app.get("/balance/asyncpg")
async def balance() -> int:
    return await app.state.pool.fetchval(BALANCE)


@app.get("/notifications")
async def notifications() -> int:
    """A long poll, which holds no connection to the database while it waits."""
    await asyncio.sleep(random.uniform(0.2, 0.4))
    return await app.state.pool.fetchval("SELECT 0")
