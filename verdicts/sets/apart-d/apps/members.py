"""The members' service, on Flask."""

import http.client
import random
import sqlite3
import threading

import psycopg2
from flask import Flask, request

app = Flask(__name__)
local = threading.local()


def ask_partner() -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", 9000)
    try:
        connection.request("GET", "/")
        return connection.getresponse().read()
    finally:
        connection.close()


def visits() -> sqlite3.Connection:
    if not hasattr(local, "visits"):
        local.visits = sqlite3.connect("../visits.db", timeout=20)
        local.visits.execute("PRAGMA synchronous = OFF")
    return local.visits


@app.get("/address")
def check_address() -> bytes:
    return ask_partner()


@app.get("/member")
def find_member() -> str:
    if not hasattr(local, "postgres"):
        local.postgres = psycopg2.connect("host=127.0.0.1 user=app password=app")
        local.postgres.autocommit = True
    with local.postgres.cursor() as cursor:
        email = f"reader{random.randint(1, 70000)}@library.example"
        cursor.execute("SELECT id FROM members WHERE lower(email) = %s", [email])
        return str(cursor.fetchall())


@app.get("/visit")
def record_visit() -> str:
    check_in_transaction = request.args["check"] == "inside"
    if not check_in_transaction:
        ask_partner()
    with visits() as database:
        database.execute("INSERT INTO visits (card) VALUES (?)", [random.randrange(70000)])
        if check_in_transaction:
            ask_partner()
    return "welcome"


@app.get("/visitors")
def latest_visitors() -> str:
    return str(visits().execute("SELECT card FROM visits ORDER BY id DESC LIMIT 20").fetchall())
