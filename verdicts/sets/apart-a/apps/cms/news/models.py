"""Articles, their index, and a page that shows another service's data."""

import os
from collections.abc import Iterable
from functools import cache
from http.client import HTTPConnection

from django.db import models
from wagtail import blocks
from wagtail.fields import StreamField
from wagtail.models import Page


class Author(models.Model):
    name = models.CharField(max_length=100)


class Section(blocks.StructBlock):
    heading = blocks.CharBlock()
    text = blocks.RichTextBlock()

    class Meta:
        template = "news/section.html"


class Article(Page):
    author = models.ForeignKey(Author, on_delete=models.PROTECT)
    body = StreamField([("section", Section())])

    def cache_seconds(self) -> int:
        return int(os.environ.get("FRAGMENT_CACHE", "0"))


class Index(Page):
    def articles(self) -> Iterable[Article]:
        if os.environ.get("LISTING") == "one-by-one":
            return [child.specific for child in self.get_children().live()]
        return Article.objects.child_of(self).live().select_related("author")


@cache
def weather_service() -> HTTPConnection:
    return HTTPConnection("127.0.0.1", 9100)


class Weather(Page):
    def forecast(self) -> str:
        weather_service().request("GET", "/?ms=110")
        return weather_service().getresponse().read().decode()
