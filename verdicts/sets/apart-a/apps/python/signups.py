"""A sign-up form on Flask and SQLite."""

import http.client
import os
import sqlite3
import threading

from flask import Flask

app = Flask(__name__)


class Connections(threading.local):
    def __init__(self) -> None:
        self.mailer = http.client.HTTPConnection("127.0.0.1", 9100)
        self.database = sqlite3.connect(os.environ["DATABASE"], timeout=30)
        self.database.execute("PRAGMA synchronous = OFF")


connections = Connections()


def send_welcome_mail() -> None:
    connections.mailer.request("GET", "/?ms=14")
    connections.mailer.getresponse().read()


@app.post("/signups")
def sign_up() -> str:
    mail_first = os.environ["MAIL"] == "before-commit"
    with connections.database as database:
        database.execute("INSERT INTO signups (email) VALUES ('ada@example.com')")
        if mail_first:
            send_welcome_mail()
    if not mail_first:
        send_welcome_mail()
    return "welcome\n"
