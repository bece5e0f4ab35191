from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
from django.views.decorators.http import require_http_methods

from evaluation.core.errors import InputError
from leaderboard.errors import find_status
from leaderboard.permissions import ACT_FOR_MAINTAINERS, may
from leaderboard.runs.forms import AgentRunForm, ModelRunForm, ProviderRunForm, RunForm
from leaderboard.runs.selectors import describe_harnesses, explain_no_runs
from leaderboard.runs.services.start import Setup, start_run
from leaderboard.submissions.selectors.quotas import find_allowance
from leaderboard.submissions.services.uploads import Sender
from leaderboard.visibility import teams_of
from leaderboard.web import parameters
from leaderboard.web.pages import signed_in_user
from leaderboard.web.repeats import note_done


@sensitive_post_parameters()
@sensitive_variables()
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def start(request: HttpRequest, slug: str) -> HttpResponse:
    version, user = parameters.require_version(slug), signed_in_user(request)
    teams, status = teams_of(user), 200
    family = version.suite.family
    form_type: type[RunForm]
    form_type, page = (ProviderRunForm, "runs/run_provider.html") if family.runner else (AgentRunForm, "runs/run.html")
    harnesses, refusal = (
        describe_harnesses(family, with_ceilings=may(user, ACT_FOR_MAINTAINERS)),
        explain_no_runs(version),
    )
    if family.runner and family.runner.takes_model:
        form_type, page = ModelRunForm, "runs/run_model.html"
    elif family.runner and family.runner.list_configured:
        form_type, page = RunForm, "runs/run_configured.html"
        refusal = refusal or ("" if harnesses else "It builds only what a maintainer has set up on the server")
    form = form_type(teams, harnesses, request.POST or None)
    if form.is_valid():
        try:
            sender = Sender(form.cleaned_data["team"], version, user)
            started = start_run(sender, form.read_details(), Setup.read(**form.cleaned_data))
            note_done(request, started)
            return redirect(started)
        except InputError as error:
            form.add_problems(error)
            status = find_status(error)
    context = {
        "version": version,
        "form": form,
        "refusal": refusal,
        "allowances": [(team, find_allowance(team, version)) for team in teams],
    }
    return render(request, page, context, status=status)
