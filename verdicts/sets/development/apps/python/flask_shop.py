"""A small store on Flask, for gunicorn.

In a query, `ms` is how long the slow part takes, and `kb` is CPU work: kilobytes to hash.
"""

import functools
import hashlib
import os
import sqlite3
import time
from contextlib import closing

import psycopg2
from flask import Flask, request
from psycopg2.extensions import connection

app = Flask(__name__)
PAGE = memoryview(bytes(1 << 20))


def render() -> str:
    return hashlib.md5(PAGE[: request.args.get("kb", 0, int) << 10]).hexdigest()


def wait() -> None:
    """Stands for a call to a slow service."""
    time.sleep(request.args.get("ms", 0, int) / 1000)


@functools.cache
def postgres() -> connection:
    return psycopg2.connect("")


@functools.cache
def ledger() -> sqlite3.Connection:
    return sqlite3.connect(f"{os.environ['SCRATCH']}/ledger.db", timeout=30)


def find_product(database: connection) -> str:
    database.autocommit = True
    with database.cursor() as cursor:
        cursor.execute("SELECT name FROM products WHERE id = 1")
    return render()


@app.get("/")
def home() -> str:
    wait()
    return render()


@app.get("/product")
def product() -> str:
    return find_product(postgres())


@app.get("/product-reconnecting")
def product_reconnecting() -> str:
    with closing(psycopg2.connect("")) as database:
        return find_product(database)


def record_payment() -> None:
    ledger().execute("PRAGMA synchronous = OFF")
    ledger().execute("INSERT INTO payments VALUES (?)", [time.time()])


@app.get("/pay")
def pay() -> str:
    wait()
    with ledger():
        record_payment()
    return render()


@app.get("/pay-in-transaction")
def pay_in_transaction() -> str:
    with ledger():
        record_payment()
        wait()
    return render()
