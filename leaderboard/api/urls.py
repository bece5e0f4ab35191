from django.urls import path
from django.views.generic import RedirectView, TemplateView
from drf_spectacular.views import SpectacularAPIView

from leaderboard.api import analyses, attempts, cases, judges, network, runs, submissions, suites, uploads
from leaderboard.services.team_actions import TEAM_ACTIONS

app_name = "api"
urlpatterns = [
    path("", RedirectView.as_view(pattern_name="api:docs"), name="root"),
    path("docs/", TemplateView.as_view(template_name="api_docs.html"), name="docs"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("suites/", suites.SuiteList.as_view(), name="suites"),
    path("suites/<slug:slug>/", suites.SuiteDetail.as_view(), name="suite"),
    path("suites/<slug:slug>/leaderboard/", suites.Leaderboard.as_view(), name="leaderboard"),
    path("suites/<slug:slug>/tasks/", suites.TaskList.as_view(), name="tasks"),
    path("suites/<slug:slug>/tasks/<path:task_id>/", suites.TaskResults.as_view(), name="task"),
    path("suites/<slug:slug>/health/", analyses.TaskHealth.as_view(), name="task-health"),
    path("compare/", analyses.Compare.as_view(), name="compare"),
    path("submissions/", submissions.SubmissionList.as_view(), name="submissions"),
    path("submissions/<int:pk>/", submissions.SubmissionDetail.as_view(), name="submission"),
    path("submissions/<int:pk>/attempts/", submissions.AttemptList.as_view(), name="attempts"),
    *(
        path(f"submissions/<int:pk>/{action}/", submissions.Act.as_view(), {"action": action}, name=action)
        for action in TEAM_ACTIONS
    ),
    path("judges/", judges.JudgeList.as_view(), name="judges"),
    path("attempts/<int:pk>/judgement/", judges.Judgement.as_view(), name="judgement"),
    path("runs/", runs.StartRun.as_view(), name="runs"),
    path("uploads/", uploads.OpenUpload.as_view(), name="uploads"),
    path("uploads/<uuid:pk>/parts/<int:number>/", uploads.SendPart.as_view(), name="part"),
    path("uploads/<uuid:pk>/finish/", uploads.FinishUpload.as_view(), name="finish"),
    path("attempts/<int:pk>/", attempts.AttemptDetail.as_view(), name="attempt"),
    path("attempts/<int:pk>/steps/<int:number>/messages/", attempts.Messages.as_view(), name="messages"),
    path("attempts/<int:pk>/logs/", attempts.Logs.as_view(), name="logs"),
    path("attempts/<int:pk>/cases/", cases.Cases.as_view(), name="cases"),
    path("attempts/<int:pk>/requests/", network.Requests.as_view(), name="requests"),
]
