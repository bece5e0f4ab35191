"""Invitations are links, so they work without a mail server. With one, the link is also sent."""

import logging
import secrets
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import send_mail
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from leaderboard.errors import ConflictError, QuotaError
from leaderboard.models import Invitation, Role
from leaderboard.permissions import ADD_MEMBER, may
from leaderboard.selectors.quotas import DAY
from leaderboard.selectors.teams import hash_secret, open_invitations
from leaderboard.services.locks import lock_name, lock_team

logger = logging.getLogger(__name__)

LIFETIME = timedelta(days=14)
MAX_A_DAY = 50


@dataclass(frozen=True)
class Sent:
    link: str
    mailed: bool


def send_invitation(invitation: Invitation, inviter: User, site_url: str) -> Sent:
    link = save_invitation(invitation, inviter, site_url)
    return Sent(link, mail_invitation(invitation, link))


@transaction.atomic
def save_invitation(invitation: Invitation, inviter: User, site_url: str) -> str:
    """Save one whose team, role and address are filled in, and give its link."""
    lock_name(f"inviter {inviter.pk}")
    if team := invitation.team:
        lock_team(team.pk)
        is_owner = team.memberships.filter(user=inviter, role=Role.OWNER).exists()
        if not (is_owner or inviter.is_superuser or may(inviter, ADD_MEMBER)):
            raise ConflictError(f"{inviter} is no longer an owner of {team}")
    made_today = Invitation.objects.filter(invited_by=inviter, created_at__gt=timezone.now() - DAY).count()
    if made_today >= MAX_A_DAY and not inviter.is_staff:
        raise QuotaError(f"You are at the limit of {MAX_A_DAY} invitations a day")
    secret = secrets.token_urlsafe(24)
    invitation.digest, invitation.invited_by = hash_secret(secret), inviter
    invitation.expires_at = timezone.now() + LIFETIME
    invitation.save()
    return site_url.rstrip("/") + reverse("invitation", args=[secret])


def mail_invitation(invitation: Invitation, link: str) -> bool:
    """Gives whether it was sent. Call it outside any transaction, or others would wait for the mail server."""
    if not (invitation.email and settings.CAN_SEND_MAIL):
        return False
    place = f"the team {invitation.team} on Webbench" if invitation.team else "Webbench"
    body = (
        f"{invitation.invited_by} invites you to {place}. This link works once, for {LIFETIME.days} days:\n\n{link}\n"
    )
    try:
        send_mail("An invitation to Webbench", body, None, [invitation.email])
    except OSError:
        logger.exception("Could not mail an invitation")
        return False
    return True


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    if invitation.team_id:
        lock_team(invitation.team_id)
    if not open_invitations().filter(pk=invitation.pk).update(accepted_by=user):
        raise ConflictError("This invitation has been used, or has expired")
    if invitation.team:
        invitation.team.memberships.get_or_create(user=user, defaults={"role": invitation.role})


def revoke_invitation(invitation: Invitation) -> None:
    """The row stays, since it still counts towards the day's limit."""
    Invitation.objects.filter(pk=invitation.pk).update(expires_at=timezone.now())
