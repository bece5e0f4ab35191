from allauth.core import ratelimit
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
from django.views.decorators.http import require_http_methods

from evaluation.core.errors import InputError
from leaderboard.errors import QuotaError, find_status
from leaderboard.permissions import ACT_FOR_MAINTAINERS, may
from leaderboard.runs.forms import RunForm
from leaderboard.runs.selectors import describe_site, explain_no_runs, read_options
from leaderboard.runs.services.start import start_run
from leaderboard.submissions.selectors.quotas import find_allowance
from leaderboard.submissions.services.uploads import Sender
from leaderboard.submissions.views.submit import find_earlier
from leaderboard.visibility import teams_of
from leaderboard.web import parameters
from leaderboard.web.pages import signed_in_user
from leaderboard.web.repeats import note_done
from leaderboard.web.sessions import signed_in_view


@sensitive_post_parameters()
@sensitive_variables()
@require_http_methods(["GET", "HEAD", "POST"])
@signed_in_view
def start(request: HttpRequest, slug: str) -> HttpResponse:
    """Show the form that starts a run, or the reason why none can be started, and start the run that is posted."""
    version = parameters.require_version(slug)
    user = signed_in_user(request)
    teams = teams_of(user)
    runner = version.suite.family.runner
    harnesses = runner.list_harnesses(describe_site(is_maintainer=may(user, ACT_FOR_MAINTAINERS))) if runner else {}
    earlier = find_earlier(request)
    initial = read_options(earlier) | RunForm.read_initial(earlier) if earlier else {"team": request.GET.get("team")}
    form = RunForm(teams, runner, harnesses, request.POST or None, initial=initial) if runner else None
    status = 200
    if form is not None and form.is_valid():
        try:
            test_first = form.cleaned_data["test_first"]
            if test_first and not ratelimit.consume(request, action="test_endpoint"):
                raise QuotaError("You have tried many runs just now. Wait a minute")
            sender = Sender(form.cleaned_data["team"], version, user)
            started = start_run(sender, form.read_details(), form.read_options(), test_first=test_first)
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
