"""The pages that submit results and edit an entry's details."""

from importlib import resources
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from evaluation.core.errors import InputError
from evaluation.core.limits import format_size
from evaluation.curation.changes import Edit
from leaderboard.database.locks import lock_submission
from leaderboard.errors import find_status
from leaderboard.models import Submission
from leaderboard.submissions.forms import EditDetailsForm, SubmitForm
from leaderboard.submissions.selectors.quotas import find_allowance
from leaderboard.submissions.services.details import amend_submission, list_unapplied
from leaderboard.submissions.services.uploads import Sender, submit_file
from leaderboard.visibility import identify, own_submissions, teams_of
from leaderboard.web import parameters
from leaderboard.web.forms import LOADED
from leaderboard.web.pages import page_view, signed_in_user
from leaderboard.web.parameters import parse_number
from leaderboard.web.sessions import signed_in_view


def find_earlier(request: HttpRequest) -> Submission | None:
    """Return the user's own submission that `?from=` names, whose details are to fill a form."""
    pk = parse_number(request.GET.get("from", ""))
    return own_submissions(identify(request)).filter(pk=pk).first() if pk else None


@require_http_methods(["GET", "HEAD", "POST"])
@signed_in_view
def submit(request: HttpRequest, slug: str) -> HttpResponse:
    """Show the form that submits results, and take a file that is posted whole.

    With JavaScript, the form sends its file in parts through the API instead.
    """
    version = parameters.require_version(slug)
    user = signed_in_user(request)
    teams = teams_of(user)
    status = 200
    earlier = find_earlier(request)
    initial = SubmitForm.read_initial(earlier) if earlier else {"team": request.GET.get("team")}
    form = SubmitForm(teams, request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        try:
            sender = Sender(form.cleaned_data["team"], version, user)
            file = form.cleaned_data["file"]
            details = form.read_details(keep_details=True)
            submission, is_new = submit_file(sender, details, file.name, file.file, form.cleaned_data["verdicts"])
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
    return render(request, "submissions/submit.html", context, status=status)


@page_view
def script(_request: HttpRequest) -> HttpResponse:
    """Serve the module that `webbench submit` runs, which is also a script."""
    source = resources.files("evaluation.cli").joinpath("submit_script.py").read_bytes()
    return HttpResponse(source, content_type="text/plain; charset=utf-8")


@require_http_methods(["GET", "HEAD", "POST"])
@signed_in_view
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    """Show or save the form of an entry's details. With `from`, prefill those uploaded for that submission."""
    submission = get_object_or_404(own_submissions(identify(request)), pk=pk, dry_run=False)
    if request.method == "POST":
        return _save(request, submission)
    form = _open_form(submission)
    sent = find_earlier(request)
    if changes := list_unapplied(sent) if sent and (sent.duplicate_of_id or sent.pk) == pk else {}:
        form = _open_form(submission, **changes, **{LOADED: form.write_digests()})
    return render(
        request, "submissions/edit.html", {"submission": submission, "form": form, "is_prefilled": bool(changes)}
    )


def _open_form(submission: Submission, *sent: Any, **changes: Any) -> EditDetailsForm:
    initial = EditDetailsForm.read_initial(submission, **changes)
    return EditDetailsForm(*sent, initial=initial, has_fixed_model=submission.has_fixed_model)


def _save(request: HttpRequest, submission: Submission) -> HttpResponse:
    with transaction.atomic():
        lock_submission(submission)
        form = _open_form(submission, request.POST)
        if form.is_valid():
            try:
                if form.has_changed():
                    amend_submission(submission, form.read_details(), replace=True)
                return redirect(submission)
            except InputError as error:
                form.add_error(None, str(error))
    return render(request, "submissions/edit.html", {"submission": submission, "form": form})


def describe_unapplied(submission: Submission) -> dict[str, Any]:
    entry = submission.duplicate_of or submission
    form = EditDetailsForm()
    edits = [
        Edit(field=form[name].label, old=_show(getattr(entry, name)), new=_show(value))
        for name, value in list_unapplied(submission).items()
        if name in form.fields
    ]
    return {"entry": entry, "unapplied": edits}


def _show(value: Any) -> str:
    return ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)
