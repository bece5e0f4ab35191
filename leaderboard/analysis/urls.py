"""The routes of comparisons, charts, histories and task health."""

from django.urls import path

from leaderboard.analysis import api, views

urlpatterns = [
    path("suites/<slug:slug>/charts/", views.charts, name="charts"),
    path("suites/<slug:slug>/matrix/", views.matrix, name="matrix"),
    path("suites/<slug:slug>/health/", views.task_health, name="task-health"),
    path("suites/<slug:slug>/health/retire/", views.retire, name="retire"),
    path("compare/", views.compare, name="compare"),
    path("attempts/<int:pk>/beside/<int:other>/", views.beside, name="beside"),
    path("agents/<slug:slug>/", views.agents, name="agents"),
]
api_urlpatterns = [
    path("suites/<slug:slug>/health/", api.TaskHealth.as_view(), name="task-health"),
    path("compare/", api.Compare.as_view(), name="compare"),
]
