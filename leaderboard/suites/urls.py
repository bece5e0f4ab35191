from django.urls import path

from leaderboard.suites import api, views

urlpatterns = [
    path("suites/<slug:slug>/tasks/", views.task_list, name="tasks"),
    path("suites/<slug:slug>/tasks/<path:task_id>/", views.task, name="task"),
    path("suites/<slug:slug>/tasks.jsonl", views.task_file, name="task-file"),
    path("suites/<slug:slug>/changes/", views.changes, name="changes"),
]
api_urlpatterns = [
    path("suites/", api.SuiteList.as_view(), name="suites"),
    path("suites/<slug:slug>/", api.SuiteDetail.as_view(), name="suite"),
    path("suites/<slug:slug>/leaderboard/", api.Leaderboard.as_view(), name="leaderboard"),
    path("suites/<slug:slug>/tasks/", api.TaskList.as_view(), name="tasks"),
    path("suites/<slug:slug>/tasks/<path:task_id>/", api.TaskResults.as_view(), name="task"),
]
