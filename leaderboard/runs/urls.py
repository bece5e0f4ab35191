from django.urls import path

from leaderboard.runs import api, views

urlpatterns = [
    path("suites/<slug:slug>/run/", views.start, name="run"),
]
api_urlpatterns = [
    path("runs/", api.StartRun.as_view(), name="runs"),
]
