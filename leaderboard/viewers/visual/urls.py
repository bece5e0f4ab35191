from django.urls import path

from leaderboard.viewers.visual import views

urlpatterns = [
    path("submissions/<int:pk>/mistakes/", views.mistakes, name="mistakes"),
    path("tasks/<int:pk>/images/<slug:sha256>/", views.task_image, name="task-image"),
]
