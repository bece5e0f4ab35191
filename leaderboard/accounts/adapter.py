"""Adapts django-allauth to the site's sign-up setting, and to sites that have no mail server."""

import logging
from contextlib import suppress
from functools import partial
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter, get_adapter
from allauth.account.forms import default_token_generator
from allauth.account.utils import filter_users_by_email, user_pk_to_url_str
from allauth.core import context as allauth_context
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
from leaderboard.mail import NO_MAIL_SERVER, explain_mail_failure
from leaderboard.models import Invitation

logger = logging.getLogger(__name__)

INVITATION_KEY = "invitation"
_CONFIRMATION_SENT = "account/messages/email_confirmation_sent.txt"


def find_signup_invitation(request: HttpRequest) -> Invitation | None:
    """Return the open invitation that signing up now would accept, if there is one.

    Having opened its link is not enough, unless nobody can sign up without one. Its page's button leads back to it.
    """
    secret = request.session.get(INVITATION_KEY)
    going_to = request.POST.get("next") or request.GET.get("next")
    is_meant = secret and (settings.SIGNUP != "open" or going_to == reverse("invitation", args=[secret]))
    return find_invitation(secret) if secret and is_meant else None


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
    invitation = find_signup_invitation(request)
    if invitation is None and settings.SIGNUP != "open":
        raise ConflictError("This invitation has been used, or has expired")
    user.save()
    if invitation:
        accept_invitation(invitation, user)


def _warn_of_unsent(email: str, failure: str) -> None:
    request = allauth_context.request
    messages.warning(request, f"No mail was sent to {email}: {failure}. Your account works without it.")
    request.mail_failed = True


class AccountAdapter(DefaultAccountAdapter):
    """Allows sign-up as WEBBENCH_SIGNUP says, and says so when a mail was not sent."""

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return bool(settings.SIGNUP == "open" or (settings.SIGNUP == "invite" and find_signup_invitation(request)))

    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)  # hashing a password is slow, so it holds no lock
        try:
            _create_account(request, user)
        except ConflictError as error:
            messages.error(request, str(error))
            raise ImmediateHttpResponse(redirect("account_signup")) from None
        return user

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        is_reset = template_prefix.endswith(("password_reset_key", "unknown_account"))
        if not settings.CAN_SEND_MAIL:
            if not is_reset:  # After a reset, the next page says so, whether or not the address has an account.
                _warn_of_unsent(email, NO_MAIL_SERVER)
            return
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:
            logger.exception("Could not send mail")
            failure = explain_mail_failure(error)
            if is_reset:
                advice = "Try again later, or ask a maintainer for a reset link."
                messages.error(allauth_context.request, f"No mail was sent: {failure}. {advice}")
                raise ImmediateHttpResponse(redirect("account_reset_password")) from None
            _warn_of_unsent(email, failure)

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **options: Any
    ) -> None:
        if not (hasattr(request, "mail_failed") and message_template == _CONFIRMATION_SENT):
            super().add_message(request, level, message_template, *args, **options)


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


def describe_site(request: HttpRequest) -> dict[str, Any]:
    """Add the sign-up and mail settings to every template's context."""
    invitation = partial(find_signup_invitation, request)
    return {"signup": settings.SIGNUP, "can_send_mail": settings.CAN_SEND_MAIL, "find_signup_invitation": invitation}
