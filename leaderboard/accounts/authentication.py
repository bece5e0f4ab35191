"""Authenticates API requests by a team's token."""

from typing import Any

from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from knox.auth import TokenAuthentication
from rest_framework.authentication import get_authorization_header
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from leaderboard.accounts.services import note_token_use
from leaderboard.models import TeamToken
from leaderboard.visibility import teams_of


class TeamTokenAuthentication(TokenAuthentication):
    """Sets `request.auth` to the TeamToken. A token works only while the user who made it is in the team."""

    def authenticate(self, request: Request) -> tuple[Any, TeamToken] | None:
        """Accept the `Bearer` scheme as well as `Token`, since many clients can send no other."""
        scheme, _, token = get_authorization_header(request).partition(b" ")
        return self.authenticate_credentials(token.strip()) if scheme.lower() in (b"token", b"bearer") else None

    def authenticate_credentials(self, token: bytes) -> tuple[Any, TeamToken]:
        if not token.isascii():
            raise AuthenticationFailed("Invalid token.")
        user, checked = super().authenticate_credentials(token)
        team_token = TeamToken.objects.filter(token=checked, team__in=teams_of(user)).first()
        if team_token is None:
            raise AuthenticationFailed("This token's maker is no longer in its team.")
        note_token_use(team_token)
        return user, team_token


class TeamTokenScheme(KnoxTokenScheme):
    """Describes token authentication in the OpenAPI schema."""

    target_class = f"{__name__}.TeamTokenAuthentication"
    name = "teamToken"
