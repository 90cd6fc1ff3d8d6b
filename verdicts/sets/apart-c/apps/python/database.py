"""A PostgreSQL connection for each thread."""

import threading

import psycopg2

local = threading.local()


def query(sql: str, *parameters: object) -> list[tuple]:
    if not hasattr(local, "connection"):
        local.connection = psycopg2.connect("postgresql://app:app@127.0.0.1/app?sslmode=disable")
        local.connection.autocommit = True
    with local.connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()


def slow_query(milliseconds: float) -> None:
    """Stands for a query that waits for storage."""
    query("SELECT pg_sleep(%s)", milliseconds / 1000)
