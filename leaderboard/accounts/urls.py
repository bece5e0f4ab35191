"""The routes of teams and invitations."""

from django.urls import path

from leaderboard.accounts import views

urlpatterns = [
    path("teams/", views.team_list, name="teams"),
    path("teams/new/", views.create_team, name="create-team"),
    path("teams/<slug:slug>/", views.team, name="team"),
    path("teams/<slug:slug>/rename/", views.rename_team, name="rename-team"),
    path("teams/<slug:slug>/close/", views.close_team, name="close-team"),
    path("teams/<slug:slug>/clear/", views.clear_unused, name="clear-unused"),
    path("teams/<slug:slug>/members/<int:pk>/role/", views.change_role, name="change-role"),
    path("teams/<slug:slug>/members/<int:pk>/remove/", views.remove_member, name="remove-member"),
    path("teams/<slug:slug>/tokens/", views.create_token, name="create-token"),
    path("teams/<slug:slug>/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke-token"),
    path("teams/<slug:slug>/invitations/", views.invite, name="invite"),
    path("teams/<slug:slug>/invitations/<int:pk>/revoke/", views.revoke, name="revoke-invitation"),
    path("invitations/<slug:secret>/", views.invitation, name="invitation"),
    path("invitations/<slug:secret>/accept/", views.accept, name="accept-invitation"),
]
