"""Acts only once on a form that is sent twice, as by a double click or a reload. The repeat gets the first response.

Django masks the CSRF token afresh for each page, so the token tells one loading of a form from the next. A script may
send one token with everything, so its identical request counts as a repeat only briefly, and only while the rows that
it made are unchanged.
"""

import hashlib
import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.contrib.messages.storage.cookie import MessageDecoder, MessageEncoder
from django.db import Error as DatabaseError
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.views.decorators.debug import sensitive_variables

from leaderboard.accounts.adapter import sign_in_after_signup
from leaderboard.models import Receipt
from leaderboard.web.middleware import explain_outage
from leaderboard.web.receipts import RowName, SentForm, StoredResponse, hash_rows

logger = logging.getLogger(__name__)

WAIT_S = 15  # for the first request's answer
SCRIPT_LIFETIME = timedelta(minutes=10)
_POLL_S = 0.05
_MASKED_TOKEN_LENGTH = 64  # the cookie's is half that
_SIGN_IN_PAGES = ("account_login", "admin:login", "account_reauthenticate")
_ALREADY_SENT = "That form was already sent, so nothing was done twice. To do it once more, load the form again."


@dataclass
class _Claim:
    form: SentForm
    earlier_messages: int
    is_noted: bool = False
    rows: list[RowName] = field(default_factory=list)


def note_done(request: HttpRequest, *made: Model) -> None:
    """Record that the form took effect, and which rows it made. A redirect with no error message counts as well."""
    if claim := getattr(request, "receipt_claim", None):
        claim.is_noted = True
        claim.rows += [(row._meta.label, str(row.pk)) for row in made]


def takes_receipts(route: str) -> bool:
    """Return whether POSTs to this route are checked for repeats.

    All are, except the API's and those that change the session, which a receipt cannot reproduce.
    """
    is_exempt = route.startswith(("api:", "account_")) or route in ("admin:login", "admin:logout")
    return not is_exempt or route in ("account_signup", "account_email")


class ActOnce:
    """The middleware that claims a receipt before a view runs, and records the response afterwards."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if claim := getattr(request, "receipt_claim", None):
            try:
                _record_response(request, response, claim)
            except DatabaseError:  # the answer matters more, and the claim still stops a repeat
                logger.exception("Could not store a form's receipt")
        return response

    @sensitive_variables()
    def process_view(self, request: Any, *_view: Any) -> HttpResponse | None:
        route = request.resolver_match.view_name
        if request.method != "POST" or not takes_receipts(route):
            return None
        try:
            if not (request.user.is_authenticated or route == "account_signup"):
                return None
            response = _claim_or_answer(request, _read_form(request))
        except Exception as error:  # Django offers only a view's errors to ExplainOutages
            if (response := explain_outage(request, error)) is None:
                raise
        if response:
            add_never_cache_headers(response)
        return response


def _read_form(request: Any) -> SentForm:
    files = []
    for name in sorted(request.FILES):
        for file in request.FILES.getlist(name):
            files.append([name, file.name, hashlib.file_digest(file.file, "sha256").hexdigest()])
            file.seek(0)
    token = request.POST.get("csrfmiddlewaretoken") or request.headers.get("X-CSRFToken")
    content = [request.get_full_path(), sorted(request.POST.lists()), files]
    return SentForm(json.dumps([request.user.pk, token]), json.dumps(content))


def _is_from_page(request: HttpRequest) -> bool:
    return len(request.POST.get("csrfmiddlewaretoken", "")) == _MASKED_TOKEN_LENGTH


def _hash_state(request: Any, rows: list[RowName]) -> str:
    """Return a hash of the rows and of the user's rights, or an empty string if a row is gone."""
    if (hashed := hash_rows(rows)) is None:
        return ""
    rights = [request.user.is_staff, sorted(request.user.get_all_permissions())]
    return hashlib.sha256(json.dumps([hashed, rights]).encode()).hexdigest()


def _claim_or_answer(request: Any, form: SentForm) -> HttpResponse | None:
    """Claim the form's receipt and return None, so that the view runs, or else return the response to a repeat."""
    deadline = time.monotonic() + WAIT_S
    has_waited = False
    while True:
        receipt = form.find()
        if receipt is None or (not has_waited and _is_new_action(request, form, receipt)):
            if form.claim(replacing=receipt):
                request.receipt_claim = _Claim(form, len(_peek_messages(request)))
                return None
        elif receipt.outcome:
            return _repeat(request, form.read(receipt))
        elif time.monotonic() > deadline or _is_old(receipt):
            return render(request, "web/already_sent.html", {"pending": True}, status=409)
        has_waited = True
        time.sleep(_POLL_S)


def _is_old(receipt: Receipt) -> bool:
    return timezone.now() - receipt.created_at > SCRIPT_LIFETIME


def _is_new_action(request: HttpRequest, form: SentForm, receipt: Receipt) -> bool:
    """Return whether a form that matches a receipt is meant as a new action rather than a repeat."""
    if _is_from_page(request) and not form.is_followed(receipt):
        return False
    if _is_old(receipt):
        return True
    if not receipt.outcome:
        return False
    outcome = form.read(receipt)
    return not outcome.rows or _hash_state(request, outcome.rows) != outcome.state


def _repeat(request: HttpRequest, outcome: StoredResponse) -> HttpResponse:
    """Replay the first response. A stored page holds a secret, so it is shown again only while that secret works."""
    state = _hash_state(request, outcome.rows)
    if outcome.page and state == outcome.state:
        return HttpResponse(outcome.page)
    if not (outcome.location and state):
        return render(request, "web/already_sent.html", status=409)
    if not request.user.is_authenticated:
        sign_in_after_signup(request)
    waiting = _peek_messages(request)
    for message in [*json.loads(outcome.messages, cls=MessageDecoder), Message(messages.INFO, _ALREADY_SENT)]:
        if message not in waiting:
            messages.add_message(request, message.level, message.message)
    return HttpResponseRedirect(outcome.location)


def _peek_messages(request: HttpRequest) -> list[Message]:
    storage: Any = messages.get_messages(request)
    waiting = list(storage)
    storage.used = False
    return waiting


def _record_response(request: HttpRequest, response: HttpResponse, claim: _Claim) -> None:
    """Store the response in the form's receipt, or release the receipt if the form was refused."""
    outcome = StoredResponse(rows=claim.rows)
    is_done = claim.is_noted
    if isinstance(response, HttpResponseRedirect):
        added = _peek_messages(request)[claim.earlier_messages :]
        outcome.location = response.url
        outcome.messages = json.dumps(added, cls=MessageEncoder)
        is_refused = any(message.level == messages.ERROR for message in added)
        is_done = is_done or not (is_refused or urlsplit(response.url).path in map(reverse, _SIGN_IN_PAGES))
    elif response.status_code == 200:
        outcome.page = response.content.decode() if is_done else ""
    else:
        is_done = bool(claim.rows and hash_rows(claim.rows))  # unless they were rolled back
    if is_done and (claim.rows or _is_from_page(request)):
        outcome.state = _hash_state(request, claim.rows)
        claim.form.record(outcome)
    else:
        claim.form.release()
