"""Reads roles, tokens and invitations, and says what removing one of them, a team or an account would lose."""

import hashlib

from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.utils import timezone
from knox.crypto import hash_token

from evaluation.core.errors import count_of, name_some
from leaderboard.losses import Loss, count_any, list_marks
from leaderboard.models import Invitation, Membership, Role, Submission, Team, TeamToken
from leaderboard.submissions.selectors.submissions import IS_UNUSED
from leaderboard.visibility import Requester

_NEEDS_AN_OWNER = "A team needs an owner. Make someone else an owner first."
_UNDER_WAY = (Submission.State.READING, Submission.State.RUNNING, Submission.State.SCORING)


def is_owner(reader: Requester, team: Team) -> bool:
    """Return whether the requester owns the team. Superusers own the Maintainers team."""
    if team.is_maintainers:
        return bool(reader.user and reader.user.is_superuser)
    return team.memberships.filter(user=reader.user, role=Role.OWNER).exists()


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def find_token(secret: str) -> TeamToken:
    return TeamToken.objects.get(token__digest=hash_token(secret))


def open_invitations() -> QuerySet[Invitation]:
    """Return the invitations that have neither been accepted nor expired."""
    return Invitation.objects.filter(accepted_by=None, expires_at__gt=timezone.now()).select_related("team")


def find_invitation(secret: str) -> Invitation | None:
    return open_invitations().filter(digest=hash_secret(secret)).first()


def _list_tokens(tokens: QuerySet[TeamToken]) -> list[str]:
    return [
        f"The API token {token}, "
        + (f"last used on {token.last_used_on:%-d %b %Y}" if token.last_used_on else "never used")
        for token in tokens
    ]


def _describe_scripts(tokens: QuerySet[TeamToken]) -> str:
    return "Scripts that use a revoked token are refused at once." if tokens.exists() else ""


def _count_invitations(**whose: object) -> str:
    return count_any(open_invitations().filter(**whose).count(), "unused invitation")


def _list_submissions(sent: QuerySet[Submission]) -> list[str]:
    sent = sent.filter(origin=None, dry_run=False)
    running = [str(each) for each in sent.filter(state__in=_UNDER_WAY)]
    return [
        count_any(sent.count(), "submission", " made from this account."),
        f"Work under way goes on, with any key given for it: {name_some(running)}." if running else "",
    ]


def _has_no_other_owner(membership: Membership) -> bool:
    owners = membership.team.memberships.filter(role=Role.OWNER).exclude(pk=membership.pk)
    return not (membership.team.is_maintainers or owners.exists())


def describe_departure(membership: Membership) -> Loss:
    """Return what is lost when this member leaves the team, or a refusal if no owner would remain."""
    team = membership.team
    user = membership.user
    if _has_no_other_owner(membership):
        return Loss(str(membership), refusal=_NEEDS_AN_OWNER)
    tokens = team.tokens.filter(token__user=user)
    goes = [
        "Access to the team's page and private submissions",
        *_list_tokens(tokens),
        _count_invitations(team=team, invited_by=user),
    ]
    costs = [_describe_scripts(tokens), "Joining again takes a new invitation."]
    return Loss(str(membership), goes, costs, _list_submissions(team.submissions.filter(submitted_by=user)))


def describe_demotion(membership: Membership) -> Loss:
    """Return what is lost when this owner becomes a member, or a refusal if no owner would remain."""
    if _has_no_other_owner(membership):
        return Loss(str(membership), refusal=_NEEDS_AN_OWNER)
    invitations = _count_invitations(team=membership.team, invited_by=membership.user)
    goes = ["The right to invite, promote and remove people", invitations]
    return Loss(str(membership), goes, stays=["The membership, with its tokens."])


def describe_token(token: TeamToken) -> Loss:
    alone = TeamToken.objects.filter(pk=token.pk)
    subject = f"{token}, made by {token.token.user} for {token.team}"
    return Loss(subject, _list_tokens(alone), [_describe_scripts(alone)], ["The submissions that were made with it."])


def describe_invitation(invitation: Invitation) -> Loss:
    subject = f"{invitation}{f' for {invitation.email}' if invitation.email else ''}"
    if invitation.accepted_by:
        return Loss(subject, ["The record of the invitation"], stays=[f"{invitation.accepted_by}, who accepted it."])
    return Loss(subject, ["Its link, which will let nobody in"])


def describe_team(team: Team) -> Loss:
    members = [str(each.user) for each in team.memberships.select_related("user")]
    goes = [
        count_any(len(members), "membership", f": {name_some(members)}"),
        *_list_tokens(team.tokens.all()),
        _count_invitations(team=team),
        count_any(team.uploads.count(), "unfinished upload"),
        *list_marks(team=team),
        "Its page and its name, which anyone can then take",
    ]
    stays = ["Its members' accounts." if members else ""]
    return Loss(f"The team {team}", goes, [_describe_scripts(team.tokens.all())], stays)


def explain_no_closing(team: Team) -> str:
    """Return why the team cannot be closed now, or "" if it can."""
    if team.is_maintainers:
        return "The maintainers' own team cannot be closed."
    if running := [str(each) for each in team.submissions.filter(state__in=_UNDER_WAY, origin=None)]:
        return f"Work is under way on {name_some(running)}. Cancel it, or wait for it to end."
    return ""


def describe_closing(team: Team) -> Loss:
    entries = team.submissions.filter(origin=None).exclude(IS_UNUSED)
    if refusal := explain_no_closing(team):
        return Loss(f"The team {team}", refusal=refusal)
    if not entries.exists():
        return describe_team(team)
    public = entries.filter(listing__in=(Submission.Listing.PUBLISHED, Submission.Listing.PENDING)).count()
    goes = ["Everyone's access to the team's page and private submissions", *_list_tokens(team.tokens.all())]
    costs = [
        count_any(public, "public submission", " can then be taken down only by a maintainer. Withdraw any first."),
        "Only a maintainer can reopen the team, by adding a member.",
    ]
    stays = [f"Its name and its {count_of(entries.count(), 'submission')}, so that boards do not change."]
    return Loss(f"The team {team}", [*goes, _count_invitations(team=team)], costs, stays)


def describe_user(user: User) -> Loss:
    memberships = user.memberships.select_related("team")
    tokens = TeamToken.objects.filter(token__user=user)
    goes = [
        "The account, with its password and email addresses",
        *(f"Its membership of {each.team}" for each in memberships),
        *_list_tokens(tokens),
        _count_invitations(invited_by=user),
        count_any(LogEntry.objects.filter(user=user).count(), "record", " of what it did in the admin"),
    ]
    ownerless = [each.team for each in memberships if each.role == Role.OWNER and _has_no_other_owner(each)]
    costs = [
        *(f"{team} is left with no owner." for team in ownerless),
        _describe_scripts(tokens),
        "Only a backup can bring it back. Unticking Active stops it signing in, and loses nothing.",
    ]
    return Loss(f"The account {user}", goes, costs, _list_submissions(Submission.objects.filter(submitted_by=user)))


def describe_group(group: Group) -> Loss:
    names = [str(user) for user in group.user_set.order_by("username")]
    costs = [f"Those who hold them through it lose them: {name_some(names)}." if names else ""]
    return Loss(f"The group {group}", [f"The group, with {count_of(group.permissions.count(), 'permission')}"], costs)
