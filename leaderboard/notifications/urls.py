from django.urls import path

from leaderboard.notifications import views

urlpatterns = [
    path("inbox/", views.inbox, name="inbox"),
    path("inbox/<int:pk>/", views.open_notification, name="open-notification"),
    path("inbox/read/", views.mark_read, name="mark-read"),
    path("inbox/mail/", views.choose_mail, name="choose-mail"),
]
