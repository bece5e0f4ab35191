"""The pages and forms of teams and invitations."""

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from evaluation.core.errors import count_of
from leaderboard.accounts import services as account_services
from leaderboard.accounts.adapter import INVITATION_KEY
from leaderboard.accounts.selectors import (
    describe_closing,
    describe_demotion,
    describe_departure,
    describe_invitation,
    describe_token,
    find_invitation,
    find_token,
    hash_secret,
    is_owner,
    open_invitations,
)
from leaderboard.analysis.selectors.histories import list_histories
from leaderboard.models import Invitation, Role, Team
from leaderboard.reviews.selectors import count_contests
from leaderboard.submissions.selectors.submissions import IS_UNUSED, with_scores
from leaderboard.submissions.services import stopping
from leaderboard.suites.selectors.versions import current_versions
from leaderboard.visibility import identify, teams_of, visible_submissions, visible_teams
from leaderboard.web.forms import read_form
from leaderboard.web.pages import action_view, confirm, confirmed_view, page_view, paginate, signed_in_user
from leaderboard.web.repeats import note_done
from leaderboard.web.sessions import signed_in_view

_SHOWN_UNUSED = 20


class NameForm(forms.Form):
    name = forms.CharField(max_length=80)


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role)


class InvitationForm(forms.ModelForm):
    class Meta:
        model = Invitation
        fields = ["email", "role"]


def find_own_team(request: HttpRequest, slug: str) -> Team:
    return get_object_or_404(teams_of(signed_in_user(request)), slug=slug)


def require_owner(request: HttpRequest, team: Team) -> Team:
    if not is_owner(identify(request), team):
        raise PermissionDenied(f"Only {'superusers' if team.is_maintainers else 'its owners'} can do that for {team}.")
    return team


@page_view
@signed_in_view
def team_list(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/teams.html", {"teams": teams_of(signed_in_user(request))})


@action_view
def create_team(request: HttpRequest) -> HttpResponse:
    created = account_services.create_team(signed_in_user(request), read_form(NameForm(request.POST))["name"])
    note_done(request, created)
    going_to = request.POST.get("next", "")
    return redirect(
        going_to if going_to.startswith("/") and url_has_allowed_host_and_scheme(going_to, None) else created
    )


@page_view
@signed_in_view
def team(request: HttpRequest, slug: str) -> HttpResponse:
    reader = identify(request)
    shown = get_object_or_404(visible_teams(reader), slug=slug)
    sent = visible_submissions(reader).filter(team=shown)
    unused = sent.filter(IS_UNUSED, is_cleared=False, origin=None)
    context = {
        "team": shown,
        "own": shown.pk in reader.team_ids,
        "owner": is_owner(reader, shown),
        "page": paginate(request, with_scores(sent.exclude(IS_UNUSED))),
        "unused": unused[:_SHOWN_UNUSED],
        "unused_count": unused.count(),
        "contests": count_contests(reader, attempt__submission__team=shown),
        "histories": list_histories(sent),
        "versions": current_versions(),
        "memberships": shown.memberships.select_related("user"),
        "invitations": open_invitations().filter(team=shown),
        "tokens": shown.tokens.select_related("token__user"),
    }
    return render(request, "accounts/team.html", context)


@action_view
def rename_team(request: HttpRequest, slug: str) -> HttpResponse:
    own = require_owner(request, find_own_team(request, slug))
    account_services.rename_team(own, read_form(NameForm(request.POST))["name"])
    messages.success(request, f"The team is now called {own}. Its URL and its tokens stay the same.")
    return redirect(own)


@confirmed_view
def close_team(request: HttpRequest, slug: str) -> HttpResponse:
    own = require_owner(request, find_own_team(request, slug))
    if request.method != "POST":
        return confirm(request, f"Close {own}?", [describe_closing(own)], "Close the team", own.get_absolute_url())
    account_services.close_team(own)
    messages.success(request, f"{own} is closed.")
    return redirect("teams")


@action_view
def clear_unused(request: HttpRequest, slug: str) -> HttpResponse:
    own = find_own_team(request, slug)
    messages.success(request, f"Cleared {count_of(stopping.clear_unused(own), 'submission')} with no score.")
    return redirect(own)


@confirmed_view
def change_role(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    own = require_owner(request, find_own_team(request, slug))
    membership = get_object_or_404(own.memberships, pk=pk)
    if request.method != "POST":
        question = f"Make {membership.user} a member?"
        losses = [describe_demotion(membership)]
        return confirm(request, question, losses, "Make member", own.get_absolute_url(), role=Role.MEMBER)
    account_services.change_role(membership, read_form(RoleForm(request.POST))["role"])
    return redirect(own)


@confirmed_view
def remove_member(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    own = find_own_team(request, slug)
    membership = get_object_or_404(own.memberships, pk=pk)
    leaving = membership.user == request.user
    if not leaving:
        require_owner(request, own)
    if request.method != "POST":
        action = f"Leave {own}" if leaving else f"Remove {membership.user}"
        return confirm(request, f"{action}?", [describe_departure(membership)], action, own.get_absolute_url())
    account_services.remove_member(membership)
    messages.success(request, f"{membership.user} has left {own}, and their tokens for it are revoked.")
    return redirect("teams" if leaving else own)


@action_view
def create_token(request: HttpRequest, slug: str) -> HttpResponse:
    own = find_own_team(request, slug)
    name = read_form(NameForm(request.POST))["name"]
    secret = account_services.create_token(own, signed_in_user(request), name)
    note_done(request, find_token(secret))
    # Rendered here rather than after a redirect, so that the token is never in the session.
    return render(request, "accounts/token.html", {"team": own, "name": name, "secret": secret})


@confirmed_view
def revoke_token(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    own = find_own_team(request, slug)
    token = get_object_or_404(own.tokens, pk=pk)
    if token.token.user != request.user:
        require_owner(request, own)
    if request.method != "POST":
        return confirm(request, "Revoke this token?", [describe_token(token)], "Revoke", own.get_absolute_url())
    account_services.revoke_token(token)
    messages.success(request, f"The token {token} is revoked.")
    return redirect(own)


@action_view
def invite(request: HttpRequest, slug: str) -> HttpResponse:
    team = require_owner(request, find_own_team(request, slug))
    made = Invitation(team=team, **read_form(InvitationForm(request.POST)))
    sent = account_services.send_invitation(made, signed_in_user(request), request.build_absolute_uri("/"))
    note_done(request, made)
    return render(request, "accounts/invited.html", {"team": team, "invitation": made, "sent": sent})


@confirmed_view
def revoke(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    team = require_owner(request, find_own_team(request, slug))
    found = get_object_or_404(team.invitations, pk=pk)
    if request.method != "POST":
        losses = [describe_invitation(found)]
        return confirm(request, "Revoke this invitation?", losses, "Revoke", team.get_absolute_url())
    account_services.revoke_invitation(found)
    return redirect(team)


@page_view
@never_cache
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    return _show_invitation(request, secret)


def _show_invitation(request: HttpRequest, secret: str) -> HttpResponse:
    found = find_invitation(secret)
    known = Invitation.objects.filter(digest=hash_secret(secret)).first()
    if found and not request.user.is_authenticated:
        request.session[INVITATION_KEY] = secret  # this opens sign-up on an invitation-only site
    elif known and known.accepted_by == request.user:
        return redirect(known.team if known.team_id in identify(request).team_ids and known.team else "teams")
    context = {"invitation": found, "closed": known, "secret": secret}
    return render(request, "accounts/invitation.html", context, status=200 if found else 404)


@action_view
def accept(request: HttpRequest, secret: str) -> HttpResponse:
    found = find_invitation(secret)
    if found is None:
        return _show_invitation(request, secret)  # which says what became of it
    user = signed_in_user(request)
    account_services.accept_invitation(found, user)
    note_done(request, found)
    if found.team:
        messages.success(request, f"You are in {found.team}, as {found.team.memberships.get(user=user).role}.")
    return redirect(found.team or "teams")
