"""Adapts django-allauth to the site's sign-up setting, and to sites that have no mail server."""

import logging
from contextlib import suppress
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter, get_adapter
from allauth.account.forms import default_token_generator
from allauth.account.utils import filter_users_by_email, user_pk_to_url_str
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse

from leaderboard.accounts.selectors import find_invitation
from leaderboard.accounts.services import accept_invitation
from leaderboard.database.locks import lock_accounts
from leaderboard.errors import ConflictError
from leaderboard.models import Invitation

logger = logging.getLogger(__name__)

INVITATION_KEY = "invitation"


def _find_session_invitation(request: HttpRequest) -> Invitation | None:
    """Return the open invitation whose link this session has visited, if there is one."""
    secret = request.session.get(INVITATION_KEY)
    return find_invitation(secret) if secret else None


@transaction.atomic
def _create_account(request: HttpRequest, user: User) -> None:
    """Save a new account, and accept its invitation in the same transaction.

    The sign-up form was validated before the lock was taken, so the username, email and invitation are checked again.
    """
    lock_accounts()
    if User.objects.filter(username__iexact=user.username).exists() or (
        user.email and filter_users_by_email(user.email)
    ):
        raise ConflictError("Someone has just signed up with that username or email")
    invitation = _find_session_invitation(request)
    if invitation is None and settings.SIGNUP != "open":
        raise ConflictError("This invitation has been used, or has expired")
    user.save()
    if invitation:
        accept_invitation(invitation, user)


class AccountAdapter(DefaultAccountAdapter):
    """Allows sign-up as WEBBENCH_SIGNUP says, and logs a mail failure instead of failing the request."""

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return bool(settings.SIGNUP == "open" or (settings.SIGNUP == "invite" and _find_session_invitation(request)))

    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)  # hashing a password is slow, so it holds no lock
        try:
            _create_account(request, user)
        except ConflictError as error:
            messages.error(request, str(error))
            raise ImmediateHttpResponse(redirect("account_signup")) from None
        return user

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        try:
            super().send_mail(template_prefix, email, context)
        except OSError:
            logger.exception("Could not send mail")


def sign_in_after_signup(request: HttpRequest) -> None:
    """Sign in with the credentials of a sign-up form that was sent twice.

    The browser drops the response to the first request, and with it the new session's cookie.
    """
    adapter = get_adapter()
    name = request.POST.get("username", "").strip()
    password = request.POST.get("password1")
    with suppress(ValidationError):  # too many sign-ins have failed
        if user := adapter.authenticate(request, username=name, password=password):
            adapter.login(request, user)


def make_reset_path(user: User) -> str:
    """Return the path that a password reset mail would link to, for a maintainer to pass on."""
    key = default_token_generator.make_token(user)
    return reverse("account_reset_password_from_key", kwargs={"uidb36": user_pk_to_url_str(user), "key": key})


def describe_site(_request: HttpRequest) -> dict[str, Any]:
    """Add the sign-up and mail settings to every template's context."""
    return {"signup": settings.SIGNUP, "can_send_mail": settings.CAN_SEND_MAIL}
