from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from leaderboard.accounts import INVITATION_KEY
from leaderboard.models import Invitation
from leaderboard.repeats import note_done
from leaderboard.selectors.losses.people import describe_invitation
from leaderboard.selectors.teams import find_invitation, hash_secret, open_invitations
from leaderboard.services import invitations
from leaderboard.views.forms import InvitationForm, read_form
from leaderboard.views.pages import action_view, confirm, confirmed_view, page_view, signed_in_user
from leaderboard.views.teams import find_own_team, require_owner


@action_view
def invite(request: HttpRequest, slug: str) -> HttpResponse:
    team = require_owner(request, find_own_team(request, slug))
    made = Invitation(team=team, **read_form(InvitationForm(request.POST)))
    sent = invitations.send_invitation(made, signed_in_user(request), request.build_absolute_uri("/"))
    note_done(request, made)
    return render(request, "invited.html", {"team": team, "invitation": made, "sent": sent})


@confirmed_view
def revoke(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    team = require_owner(request, find_own_team(request, slug))
    found = get_object_or_404(team.invitations, pk=pk)
    if request.method != "POST":
        losses = [describe_invitation(found)]
        return confirm(request, "Revoke this invitation?", losses, "Revoke", team.get_absolute_url())
    invitations.revoke_invitation(found)
    return redirect(team)


@page_view
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    found = find_invitation(secret)
    if found and not request.user.is_authenticated:
        request.session[INVITATION_KEY] = secret  # which opens sign-up on a site that is by invitation
    elif request.user.is_authenticated and (
        used := Invitation.objects.filter(digest=hash_secret(secret), accepted_by=request.user).first()
    ):
        return redirect(used.team or "teams")
    return render(request, "invitation.html", {"invitation": found, "secret": secret}, status=200 if found else 404)


@action_view
def accept(request: HttpRequest, secret: str) -> HttpResponse:
    found = get_object_or_404(open_invitations(), digest=hash_secret(secret))
    invitations.accept_invitation(found, signed_in_user(request))
    note_done(request, found)
    return redirect(found.team or "teams")
