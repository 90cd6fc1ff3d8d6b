"""Bookings for readings and study rooms, on FastAPI."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

from fastapi import FastAPI
from psycopg2.pool import ThreadedConnectionPool

THREADS = 32
CALENDAR = [{"room": room, "hour": hour, "free": True} for room in range(300) for hour in range(9, 21)]

app = FastAPI()
pool = ThreadedConnectionPool(THREADS, THREADS, "host=127.0.0.1 user=app password=app")
threads = ThreadPoolExecutor(THREADS)


def read_bookings(ms: int) -> None:
    """The sleep stands for a query that waits for storage."""
    connection = pool.getconn()
    try:
        connection.autocommit = True
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_sleep(%s)", [ms / 1000])
    finally:
        pool.putconn(connection)


@app.get("/rooms")
async def rooms(ms: int, call: str) -> int:
    if call == "direct":
        read_bookings(ms)
    else:
        await asyncio.get_running_loop().run_in_executor(threads, read_bookings, ms)
    return len(json.dumps(CALENDAR))
