"""The routes of reviews, labels, overrides and contests."""

from django.urls import path

from leaderboard.reviews import views

urlpatterns = [
    path("suites/<slug:slug>/review/", views.review, name="review"),
    path("suites/<slug:slug>/review/labels/", views.upload_labels, name="upload-labels"),
    path("attempts/<int:pk>/label/", views.label, name="label"),
    path("attempts/<int:pk>/label/undo/", views.undo_label, name="undo-label"),
    path("attempts/<int:pk>/override/", views.override, name="override"),
    path("attempts/<int:pk>/contest/", views.contest, name="contest"),
    path("attempts/<int:pk>/contest/reply/", views.reply, name="reply"),
    path("contests/", views.contests, name="contests"),
]
