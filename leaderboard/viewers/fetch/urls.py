from django.urls import path

from leaderboard.viewers.fetch import views

urlpatterns = [
    path("attempts/<int:pk>/calls/<slug:name>/response.txt", views.response, name="response"),
    path("attempts/<int:pk>/calls/<slug:name>/files/<slug:sha256>", views.file, name="delivered"),
]
