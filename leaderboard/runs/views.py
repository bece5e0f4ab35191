from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
from django.views.decorators.http import require_http_methods

from evaluation.core.errors import InputError
from leaderboard.errors import find_status
from leaderboard.permissions import ACT_FOR_MAINTAINERS, may
from leaderboard.runs.forms import RunForm
from leaderboard.runs.selectors import describe_site, explain_no_runs
from leaderboard.runs.services.start import start_run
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
    """Show the form that starts a run, or the reason why none can be started, and start the run that is posted."""
    version = parameters.require_version(slug)
    user = signed_in_user(request)
    teams = teams_of(user)
    runner = version.suite.family.runner
    harnesses = runner.list_harnesses(describe_site(is_maintainer=may(user, ACT_FOR_MAINTAINERS))) if runner else {}
    form = RunForm(teams, runner, harnesses, request.POST or None) if runner else None
    status = 200
    if form is not None and form.is_valid():
        try:
            started = start_run(
                Sender(form.cleaned_data["team"], version, user), form.read_details(), form.read_options()
            )
            note_done(request, started)
            return redirect(started)
        except InputError as error:
            form.add_problems(error)
            status = find_status(error)
    context = {
        "version": version,
        "runner": runner,
        "form": form,
        "refusal": explain_no_runs(version)
        or ("" if harnesses else "It runs only what a maintainer has set up on the server"),
        "allowances": [(team, find_allowance(team, version)) for team in teams],
    }
    return render(request, "runs/run.html", context, status=status)
