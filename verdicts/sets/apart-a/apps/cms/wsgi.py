"""Loads the site, with its routes, so that gunicorn's workers are forked ready."""

from importlib import import_module

from django.core.wsgi import get_wsgi_application
from wagtail import hooks

application = get_wsgi_application()
import_module("urls")
hooks.search_for_hooks()
