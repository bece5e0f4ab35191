"""Gathers every topic's routes. A topic lists its pages in `urlpatterns` and its API in `api_urlpatterns`."""

from importlib import import_module

from django.urls import include, path
from django.views.generic import RedirectView, TemplateView
from drf_spectacular.views import SpectacularAPIView

from leaderboard.viewers.rendering import list_routes

_TOPICS = (
    "accounts",
    "analysis",
    "attempts",
    "boards",
    "branding",
    "copies",
    "findings",
    "notifications",
    "reviews",
    "runs",
    "scoring",
    "search",
    "sharing",
    "signing",
    "submissions",
    "suites",
)
_MODULES = [import_module(f"leaderboard.{topic}.urls") for topic in _TOPICS]

api_patterns = [
    path("", RedirectView.as_view(pattern_name="api:docs"), name="root"),
    path("docs/", TemplateView.as_view(template_name="web/api_docs.html"), name="docs"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    *(route for module in _MODULES for route in getattr(module, "api_urlpatterns", ())),
    *list_routes("api_urlpatterns"),
]
page_patterns = [
    path("rules/", TemplateView.as_view(template_name="boards/rules.html"), name="rules"),
    *(route for module in _MODULES for route in module.urlpatterns),
    *list_routes("urlpatterns"),
]
urlpatterns = [path("api/v1/", include((api_patterns, "api"))), *page_patterns]
