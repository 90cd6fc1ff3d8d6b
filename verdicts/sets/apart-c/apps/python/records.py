"""Serves patients' records, and notes their arrival."""

import functools
import html
import http.client
import os
import random
import sqlite3
import time

from database import query, slow_query
from flask import Flask, request

app = Flask(__name__)


def render() -> str:
    """Builds a table for as many milliseconds of CPU as the request asks, so that a case is the same on any machine."""
    end = time.thread_time() + float(request.args["render"]) / 1000
    while True:
        table = "".join(f"<tr><td>{html.escape(f'Visit {visit} & notes')}</td></tr>" for visit in range(100))
        if time.thread_time() >= end:
            return table


@functools.cache
def insurer() -> http.client.HTTPConnection:
    return http.client.HTTPConnection(os.environ["INSURER"])


@functools.cache
def arrivals() -> sqlite3.Connection:
    connection = sqlite3.connect(os.environ["ARRIVALS"], timeout=20)
    connection.execute("PRAGMA synchronous = OFF")
    return connection


def check_cover() -> bytes:
    insurer().request("GET", "/cover")
    return insurer().getresponse().read()


@app.get("/history")
def history() -> str:
    slow_query(float(request.args["ms"]))
    return render()


@app.get("/letter")
def letter() -> str:
    return render()


@app.get("/appointments")
def appointments() -> list[tuple]:
    return query("SELECT id FROM appointments WHERE patient = %s", random.randrange(40000))


@app.get("/check-in-locked")
def check_in_locked() -> bytes:
    with arrivals() as transaction:
        transaction.execute("INSERT INTO arrivals VALUES (7)")
        return check_cover()


@app.get("/check-in")
def check_in() -> bytes:
    cover = check_cover()
    with arrivals() as transaction:
        transaction.execute("INSERT INTO arrivals VALUES (7)")
    return cover
