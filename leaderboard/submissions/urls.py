from django.urls import path

from leaderboard.submissions.api import submissions as submission_api
from leaderboard.submissions.api import uploads as upload_api
from leaderboard.submissions.services.actions import TEAM_ACTIONS
from leaderboard.submissions.views import exports, submissions, submit

urlpatterns = [
    path("submit.py", submit.script, name="submit-script"),
    path("suites/<slug:slug>/submit/", submit.submit, name="submit"),
    *(
        path(
            f"suites/<slug:slug>/attempts.{ending}",
            exports.board_attempts,
            {"file_format": ending},
            name=f"board-attempts-{ending}",
        )
        for ending in ("csv", "jsonl")
    ),
    *(
        path(
            f"submissions/<int:pk>/{table}.{ending}",
            exports.submission_table,
            {"table": table, "file_format": ending},
            name=f"submission-{table}-{ending}",
        )
        for table in ("attempts", "steps")
        for ending in ("csv", "jsonl")
    ),
    path("submissions/<int:pk>/bundle.zip", exports.bundle, name="bundle"),
    path("submissions/<int:pk>/", submissions.submission, name="submission"),
    *(
        path(
            f"submissions/<int:pk>/{action}/",
            submissions.confirm_and_act if action in submissions.CONFIRMED else submissions.act,
            {"action": action},
            name=action,
        )
        for action in TEAM_ACTIONS
    ),
    path("submissions/<int:pk>/edit/", submit.edit, name="edit"),
]
api_urlpatterns = [
    path("submissions/", submission_api.SubmissionList.as_view(), name="submissions"),
    path("submissions/<int:pk>/", submission_api.SubmissionDetail.as_view(), name="submission"),
    *(
        path(f"submissions/<int:pk>/{action}/", submission_api.Act.as_view(), {"action": action}, name=action)
        for action in TEAM_ACTIONS
    ),
    path("uploads/", upload_api.OpenUpload.as_view(), name="uploads"),
    path("uploads/<uuid:pk>/parts/<int:number>/", upload_api.SendPart.as_view(), name="part"),
    path("uploads/<uuid:pk>/finish/", upload_api.FinishUpload.as_view(), name="finish"),
]
