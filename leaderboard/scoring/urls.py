from django.urls import path

from leaderboard.scoring import api, views

urlpatterns = [
    path("judges/", views.judge_list, name="judges"),
    path("judges/<int:pk>/", views.judge, name="judge"),
    path("attempts/<int:pk>/judgement/", views.judgement, name="judgement"),
]
api_urlpatterns = [
    path("judges/", api.JudgeList.as_view(), name="judges"),
    path("attempts/<int:pk>/judgement/", api.Judgement.as_view(), name="judgement"),
]
