from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from evaluation.core.errors import InputError
from evaluation.core.limits import format_size
from leaderboard import parameters
from leaderboard.errors import find_status
from leaderboard.selectors.quotas import find_allowance
from leaderboard.selectors.visibility import teams_of
from leaderboard.services.uploads import Sender, submit_file
from leaderboard.views.forms import SubmitForm
from leaderboard.views.pages import signed_in_user


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def submit(request: HttpRequest, slug: str) -> HttpResponse:
    """With scripts, the form sends its file in parts through the API. Without, it is posted here whole."""
    version, user = parameters.require_version(slug), signed_in_user(request)
    teams, status = teams_of(user), 200
    form = SubmitForm(teams, request.POST or None, request.FILES or None, initial={"team": request.GET.get("team")})
    if form.is_valid():
        try:
            sender, file = Sender(form.cleaned_data["team"], version, user), form.cleaned_data["file"]
            submission, is_new = submit_file(sender, form.read_details(keep_details=True), file.name, file.file)
            return redirect(submission if is_new else f"{submission.get_absolute_url()}?again")
        except InputError as error:
            form.add_error(None, str(error))
            status = find_status(error)
    context = {
        "version": version,
        "form": form,
        "allowances": [(team, find_allowance(team, version)) for team in teams],
        "limit": format_size(version.suite.max_upload_bytes),
    }
    return render(request, "submit.html", context, status=status)
