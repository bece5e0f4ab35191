"""The routes of the front page, the boards and the health check."""

from django.urls import path

from leaderboard.boards import views

urlpatterns = [
    path("", views.home, name="home"),
    path("healthz", views.health, name="health"),
    path("suites/<slug:slug>/", views.board, name="board"),
    path("suites/<slug:slug>/leaderboard.csv", views.board_csv, name="board-csv"),
]
