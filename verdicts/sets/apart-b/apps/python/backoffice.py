"""The shop's back office, on Django. Environment variables choose its faults."""

import os
import random
from urllib.request import urlopen

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.http import HttpRequest, JsonResponse
from django.urls import path

if "SQLITE_FILE" in os.environ:
    DATABASE = {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["SQLITE_FILE"], "OPTIONS": {"timeout": 20}}
else:
    DATABASE = {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": "127.0.0.1",
        "NAME": "app",
        "USER": "app",
        "PASSWORD": "app",
    }
settings.configure(
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    SECRET_KEY="unused",
    DATABASES={"default": {**DATABASE, "CONN_MAX_AGE": int(os.environ.get("CONN_MAX_AGE", "600"))}},
)
application = get_wsgi_application()


def relax_sqlite(connection: BaseDatabaseWrapper, **_: object) -> None:
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA synchronous = OFF")


connection_created.connect(relax_sqlite)


class Event(models.Model):
    name = models.TextField()
    sold = models.IntegerField()

    class Meta:
        app_label = "shop"
        db_table = "events"


class Order(models.Model):
    event = models.ForeignKey(Event, models.CASCADE)
    email = models.TextField()

    class Meta:
        app_label = "shop"
        db_table = "orders"


def call_partner() -> None:
    with urlopen(os.environ["PARTNER_URL"], timeout=10) as response:
        response.read()


def event(_: HttpRequest) -> JsonResponse:
    return JsonResponse({"name": Event.objects.get(id=7).name})


def latest_orders(_: HttpRequest) -> JsonResponse:
    orders = Order.objects.order_by("-id")
    if os.environ.get("ORDERS") == "joined":
        orders = orders.select_related("event")
    return JsonResponse({"events": [order.event.name for order in orders[:35]]})


def find_orders(_: HttpRequest) -> JsonResponse:
    orders = Order.objects.filter(email__iexact=f"Fan{random.randrange(1, 1000)}@example.org")
    return JsonResponse({"orders": [order.id for order in orders]})


def sell(_: HttpRequest) -> JsonResponse:
    mail_in_transaction = os.environ.get("MAIL") == "in-transaction"
    with transaction.atomic():
        Event.objects.filter(id=random.randrange(1, 2000)).update(sold=models.F("sold") + 1)
        if mail_in_transaction:
            call_partner()
    if not mail_in_transaction:
        call_partner()
    return JsonResponse({"sold": True})


def delivery(_: HttpRequest) -> JsonResponse:
    call_partner()
    return JsonResponse({"delivered": True})


urlpatterns = [path(view.__name__, view) for view in (event, latest_orders, find_orders, sell, delivery)]
