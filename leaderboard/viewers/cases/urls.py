from django.urls import path

from leaderboard.viewers.cases import api, views

urlpatterns = [
    path("attempts/<int:pk>/cases/<str:case_id>/", views.case, name="case"),
    path("attempts/<int:pk>/cases/<str:case_id>/heatmap.png", views.heatmap, name="heatmap"),
]
api_urlpatterns = [
    path("attempts/<int:pk>/cases/", api.Cases.as_view(), name="cases"),
]
