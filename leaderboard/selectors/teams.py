"""Roles, tokens and invitations."""

import hashlib

from django.db.models import QuerySet
from django.utils import timezone
from knox.crypto import hash_token

from leaderboard.models import Invitation, Role, Team, TeamToken
from leaderboard.selectors.visibility import Reader


def is_owner(reader: Reader, team: Team) -> bool:
    if team.is_maintainers:
        return bool(reader.user and reader.user.is_superuser)
    return team.memberships.filter(user=reader.user, role=Role.OWNER).exists()


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def find_token(secret: str) -> TeamToken:
    return TeamToken.objects.get(token__digest=hash_token(secret))


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(accepted_by=None, expires_at__gt=timezone.now()).select_related("team")


def find_invitation(secret: str) -> Invitation | None:
    return open_invitations().filter(digest=hash_secret(secret)).first()
