"""Wagtail serves every path."""

from django.urls import include, path

urlpatterns = [path("", include("wagtail.urls"))]
