from django.urls import path
from django.views.generic import TemplateView

from leaderboard.views import attempts, boards, home, submissions, tasks

urlpatterns = [
    path("", home.home, name="home"),
    path("healthz", home.health, name="health"),
    path("rules/", TemplateView.as_view(template_name="rules.html"), name="rules"),
    path("suites/<slug:slug>/", boards.board, name="board"),
    path("suites/<slug:slug>/leaderboard.csv", boards.board_csv, name="board-csv"),
    path("suites/<slug:slug>/tasks/", tasks.task_list, name="tasks"),
    path("suites/<slug:slug>/tasks/<path:task_id>/", tasks.task, name="task"),
    path("submissions/<int:pk>/", submissions.submission, name="submission"),
    path("attempts/<int:pk>/", attempts.replay, name="attempt"),
    path("attempts/<int:pk>/steps/<int:number>/messages/", attempts.messages, name="messages"),
    path("attempts/<int:pk>/logs/", attempts.logs, name="logs"),
    path("attempts/<int:pk>/images/<slug:sha256>/<int:frame>.jpg", attempts.frame, name="frame"),
    path(
        "attempts/<int:pk>/images/<slug:sha256>/<int:frame>-small.jpg",
        attempts.frame,
        {"thumbnail": True},
        name="thumbnail",
    ),
]
