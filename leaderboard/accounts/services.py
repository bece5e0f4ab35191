"""Changes teams, their members, their invitations and their API tokens.

An invitation is a link, so it works without a mail server. With one, the link is also sent.
"""

import logging
import secrets
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify
from knox.models import AuthToken

from evaluation.core.errors import InputError
from leaderboard.accounts.selectors import explain_no_closing, hash_secret, open_invitations
from leaderboard.database.locks import lock_name, lock_team, lock_team_names
from leaderboard.errors import ConflictError, QuotaError
from leaderboard.mail import NO_MAIL_SERVER, explain_mail_failure
from leaderboard.models import Invitation, Membership, Role, Team, TeamToken
from leaderboard.permissions import ADD_MEMBER, may
from leaderboard.submissions.selectors.quotas import DAY
from leaderboard.submissions.services.stopping import clear_unused
from leaderboard.submissions.services.upload_parts import delete_uploads
from leaderboard.visibility import teams_of

MAX_TEAMS_OWNED = 5  # each team has its own quota
MAX_TOKENS = 50
logger = logging.getLogger(__name__)
LIFETIME = timedelta(days=14)
MAX_A_DAY = 50


def get_maintainers() -> Team:
    """Return the Maintainers team, which owns the results imported by command. Create it if it is absent."""
    named = {"slug": "maintainers", "name": "Maintainers"}
    return Team.objects.get_or_create(is_maintainers=True, defaults=named)[0]


def _check_name(name: str, team: Team | None = None) -> str:
    """Return a team's name tidied, or raise if it cannot have it. Call under the lock of team names."""
    get_maintainers()  # so that nobody else takes that name
    name = " ".join(name.split())
    if not name or not name.isprintable():
        raise InputError("A team's name should be printable text")
    if Team.objects.filter(name__iexact=name).exclude(pk=team.pk if team else 0).exists():
        raise ConflictError(
            f"There is already a team called {name}. Choose another name, or ask that team to invite you"
        )
    return name


@transaction.atomic
def create_team(user: User, name: str) -> Team:
    lock_team_names()
    name = _check_name(name)
    charged = Team.objects.filter(submissions__submitted_by=user, submissions__uses_quota=True)
    closed = charged.filter(memberships=None, is_maintainers=False).distinct().count()
    if Membership.objects.filter(user=user, role=Role.OWNER).count() + closed >= MAX_TEAMS_OWNED:
        counting = ", counting closed ones whose quota you used" if closed else ""
        raise QuotaError(f"You are at the limit of {MAX_TEAMS_OWNED} teams of your own{counting}")
    slug = slugify(name)[:70]
    if slug in ("", "new") or Team.objects.filter(slug=slug).exists():
        slug = f"{slug or 'team'}-{secrets.token_hex(3)}"
    team = Team.objects.create(name=name, slug=slug)
    team.memberships.create(user=user, role=Role.OWNER)
    return team


@transaction.atomic
def rename_team(team: Team, name: str) -> None:
    """Change a team's name. Its slug stays, so that links and scripts keep working."""
    lock_team_names()
    team.name = _check_name(name, team)
    team.save(update_fields=["name"])


@transaction.atomic
def close_team(team: Team) -> None:
    """Take everyone's access to a team away. It is deleted, unless it has entries, which keep its name."""
    lock_team_names()
    lock_team(team.pk)
    if refusal := explain_no_closing(team):
        raise ConflictError(refusal)
    clear_unused(team)
    delete_uploads(team.uploads.filter(submission=None))
    AuthToken.objects.filter(team_token__team=team).delete()
    team.memberships.all().delete()
    _revoke(team.invitations.all())
    if not team.submissions.filter(is_cleared=False).exists():
        team.submissions.all().delete()
        team.delete()


def _check_another_owner(membership: Membership) -> None:
    team = membership.team
    if not team.is_maintainers and not team.memberships.filter(role=Role.OWNER).exclude(pk=membership.pk).exists():
        raise ConflictError("A team needs an owner. Make someone else an owner first")


@transaction.atomic
def change_role(membership: Membership, role: str) -> None:
    """Set a member's role. An owner who is demoted loses their unused invitations, and the last owner is refused."""
    lock_team(membership.team_id)
    if not Membership.objects.filter(pk=membership.pk).exists():
        raise ConflictError("That person is no longer in the team")
    if role != Role.OWNER:
        _check_another_owner(membership)
        _revoke(membership.team.invitations.filter(invited_by=membership.user))
    membership.role = role
    membership.save()


@transaction.atomic
def remove_member(membership: Membership) -> None:
    """Remove a member from the team, and revoke their tokens and unused invitations for it."""
    change_role(membership, Role.MEMBER)
    AuthToken.objects.filter(user=membership.user, team_token__team=membership.team).delete()
    membership.delete()


@transaction.atomic
def create_token(team: Team, user: User, name: str) -> str:
    """Create an API token and return its secret. Only a hash is stored, so it cannot be shown again."""
    lock_team(team.pk)
    if not teams_of(user).filter(pk=team.pk).exists():
        raise ConflictError(f"{user} is no longer in {team}")
    if team.tokens.count() >= MAX_TOKENS:
        raise QuotaError(f"{team} is at the limit of {MAX_TOKENS} tokens. Revoke one first")
    token, secret = AuthToken.objects.create(user, expiry=None)
    team.tokens.create(token=token, name=name)
    return str(secret)


def revoke_token(team_token: TeamToken) -> None:
    team_token.token.delete()


def note_token_use(team_token: TeamToken) -> None:
    """Record the date on which a token was last used, with at most one write a day."""
    if team_token.last_used_on != (today := timezone.localdate()):
        TeamToken.objects.filter(pk=team_token.pk).update(last_used_on=today)


@dataclass(frozen=True)
class Sent:
    """Holds a new invitation's link, and why it was not mailed, if it had an address and was not."""

    link: str
    mail_failure: str


def send_invitation(invitation: Invitation, inviter: User, site_url: str) -> Sent:
    link = save_invitation(invitation, inviter, site_url)
    return Sent(link, mail_invitation(invitation, link))


@transaction.atomic
def save_invitation(invitation: Invitation, inviter: User, site_url: str) -> str:
    """Save an invitation whose team, role and email are filled in, and return its link."""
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
    invitation.digest = hash_secret(secret)
    invitation.invited_by = inviter
    invitation.expires_at = timezone.now() + LIFETIME
    invitation.save()
    return site_url.rstrip("/") + reverse("invitation", args=[secret])


def mail_invitation(invitation: Invitation, link: str) -> str:
    """Mail the link, if the invitation has an address. Return why that failed, or else "".

    Call this outside any transaction, or other writers would wait for the mail server.
    """
    if not (invitation.email and settings.CAN_SEND_MAIL):
        return NO_MAIL_SERVER if invitation.email else ""
    place = f"the team {invitation.team} on Webbench" if invitation.team else "Webbench"
    body = (
        f"{invitation.invited_by} invites you to {place}. This link works once, for {LIFETIME.days} days:\n\n{link}\n"
    )
    try:
        send_mail("An invitation to Webbench", body, None, [invitation.email])
    except OSError as error:
        logger.exception("Could not mail an invitation")
        return explain_mail_failure(error)
    return ""


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    if invitation.team_id:
        lock_team(invitation.team_id)
    if not open_invitations().filter(pk=invitation.pk).update(accepted_by=user):
        raise ConflictError("This invitation has been used, or has expired")
    if team := invitation.team:
        team.memberships.get_or_create(user=user)
        if invitation.role == Role.OWNER:  # an invitation as member demotes nobody
            team.memberships.filter(user=user).update(role=Role.OWNER)


def revoke_invitation(invitation: Invitation) -> None:
    _revoke(Invitation.objects.filter(pk=invitation.pk))


def _revoke(invitations: QuerySet[Invitation]) -> None:
    """Make unused invitations expire now. Their rows stay, since they still count towards the daily limit."""
    now = timezone.now()
    invitations.filter(accepted_by=None, expires_at__gt=now).update(expires_at=now, is_revoked=True)
