from django.urls import path
from django.views.generic import TemplateView

from leaderboard.services.team_actions import TEAM_ACTIONS
from leaderboard.views import attempts, boards, home, invitations, network, runs, submissions, submit, tasks, teams

urlpatterns = [
    path("", home.home, name="home"),
    path("healthz", home.health, name="health"),
    path("rules/", TemplateView.as_view(template_name="rules.html"), name="rules"),
    path("suites/<slug:slug>/", boards.board, name="board"),
    path("suites/<slug:slug>/leaderboard.csv", boards.board_csv, name="board-csv"),
    path("suites/<slug:slug>/tasks/", tasks.task_list, name="tasks"),
    path("suites/<slug:slug>/tasks/<path:task_id>/", tasks.task, name="task"),
    path("suites/<slug:slug>/tasks.jsonl", tasks.task_file, name="task-file"),
    path("suites/<slug:slug>/changes/", tasks.changes, name="changes"),
    path("suites/<slug:slug>/submit/", submit.submit, name="submit"),
    path("suites/<slug:slug>/run/", runs.start, name="run"),
    path("teams/", teams.team_list, name="teams"),
    path("teams/new/", teams.create_team, name="create-team"),
    path("teams/<slug:slug>/", teams.team, name="team"),
    path("teams/<slug:slug>/members/<int:pk>/role/", teams.change_role, name="change-role"),
    path("teams/<slug:slug>/members/<int:pk>/remove/", teams.remove_member, name="remove-member"),
    path("teams/<slug:slug>/tokens/", teams.create_token, name="create-token"),
    path("teams/<slug:slug>/tokens/<int:pk>/revoke/", teams.revoke_token, name="revoke-token"),
    path("teams/<slug:slug>/invitations/", invitations.invite, name="invite"),
    path("teams/<slug:slug>/invitations/<int:pk>/revoke/", invitations.revoke, name="revoke-invitation"),
    path("invitations/<slug:secret>/", invitations.invitation, name="invitation"),
    path("invitations/<slug:secret>/accept/", invitations.accept, name="accept-invitation"),
    path("submissions/<int:pk>/", submissions.submission, name="submission"),
    *(
        path(f"submissions/<int:pk>/{action}/", submissions.act, {"action": action}, name=action)
        for action in TEAM_ACTIONS
    ),
    path("submissions/<int:pk>/edit/", submit.edit, name="edit"),
    path("attempts/<int:pk>/", attempts.replay, name="attempt"),
    path("attempts/<int:pk>/steps/<int:number>/messages/", attempts.messages, name="messages"),
    path("attempts/<int:pk>/logs/", attempts.logs, name="logs"),
    path("attempts/<int:pk>/network/", network.panel, name="network"),
    path("attempts/<int:pk>/network/<int:number>/", network.one_request, name="request"),
    path("attempts/<int:pk>/network.har", network.har, name="har"),
    path("attempts/<int:pk>/images/<slug:sha256>/", attempts.image, name="image"),
    path("attempts/<int:pk>/images/<slug:sha256>/<int:frame>.jpg", attempts.frame, name="frame"),
    path(
        "attempts/<int:pk>/images/<slug:sha256>/<int:frame>-small.jpg",
        attempts.frame,
        {"thumbnail": True},
        name="thumbnail",
    ),
]
