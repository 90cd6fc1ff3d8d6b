"""Lists the reminders that are due, and calls patients in from the waiting room."""

import asyncio
import random

from database import slow_query
from fastapi import FastAPI

QUERY_MILLISECONDS = 13

app = FastAPI()


@app.get("/due-blocking")
async def due_blocking() -> str:
    slow_query(QUERY_MILLISECONDS)
    return "none"


@app.get("/due")
async def due() -> str:
    await asyncio.to_thread(slow_query, QUERY_MILLISECONDS)
    return "none"


@app.get("/next-call")
async def next_call() -> str:
    await asyncio.sleep(random.uniform(0.25, 0.75))
    return "room 4"
