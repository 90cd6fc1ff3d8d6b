"""A small store on FastAPI, for uvicorn. In a query, `ms` is how long the database takes."""

from fastapi import FastAPI
from psycopg2.pool import ThreadedConnectionPool

app = FastAPI()
pool = ThreadedConnectionPool(16, 40, "")


@app.get("/report")
def report(ms: int) -> str:
    """FastAPI runs a plain function on a thread."""
    connection = pool.getconn()
    try:
        connection.autocommit = True
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_sleep(%s)", [ms / 1000])
    finally:
        pool.putconn(connection)
    return "ok"


@app.get("/report-on-the-loop")
async def report_on_the_loop(ms: int) -> str:
    return report(ms)
