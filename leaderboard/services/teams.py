"""Teams, their members and their API tokens."""

import secrets

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify
from knox.models import AuthToken

from evaluation.core.errors import InputError
from leaderboard.errors import ConflictError, QuotaError
from leaderboard.models import Membership, Role, Team, TeamToken
from leaderboard.selectors.visibility import teams_of
from leaderboard.services.locks import lock_team, lock_team_names

MAX_TEAMS_OWNED = 5  # each team has its own quota
MAX_TOKENS = 50


def get_maintainers() -> Team:
    """The team to which local imports belong."""
    named = {"slug": "maintainers", "name": "Maintainers"}
    return Team.objects.get_or_create(is_maintainers=True, defaults=named)[0]


@transaction.atomic
def create_team(user: User, name: str) -> Team:
    lock_team_names()
    get_maintainers()  # so that nobody else takes that name
    name = " ".join(name.split())
    if not name or not name.isprintable():
        raise InputError("A team's name should be printable text")
    if Team.objects.filter(name__iexact=name).exists():
        raise ConflictError(f"There is already a team called {name}. Ask one of its owners to invite you")
    if Membership.objects.filter(user=user, role=Role.OWNER).count() >= MAX_TEAMS_OWNED:
        raise QuotaError(f"You are at the limit of {MAX_TEAMS_OWNED} teams of your own")
    slug = slugify(name)[:70]
    if slug in ("", "new") or Team.objects.filter(slug=slug).exists():
        slug = f"{slug or 'team'}-{secrets.token_hex(3)}"
    team = Team.objects.create(name=name, slug=slug)
    team.memberships.create(user=user, role=Role.OWNER)
    return team


def _check_another_owner(membership: Membership) -> None:
    team = membership.team
    if not team.is_maintainers and not team.memberships.filter(role=Role.OWNER).exclude(pk=membership.pk).exists():
        raise ConflictError("A team needs an owner. Make someone else an owner first")


@transaction.atomic
def change_role(membership: Membership, role: str) -> None:
    lock_team(membership.team_id)
    if not Membership.objects.filter(pk=membership.pk).exists():
        raise ConflictError("That person is no longer in the team")
    if role != Role.OWNER:
        _check_another_owner(membership)
        membership.team.invitations.filter(invited_by=membership.user, accepted_by=None).delete()
    membership.role = role
    membership.save()


@transaction.atomic
def remove_member(membership: Membership) -> None:
    """Their tokens and unused invitations go with them."""
    change_role(membership, Role.MEMBER)
    AuthToken.objects.filter(user=membership.user, team_token__team=membership.team).delete()
    membership.delete()


@transaction.atomic
def create_token(team: Team, user: User, name: str) -> str:
    """Gives the token itself, which is not kept."""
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
    if team_token.last_used_on != (today := timezone.localdate()):
        TeamToken.objects.filter(pk=team_token.pk).update(last_used_on=today)
