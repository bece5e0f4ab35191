"""The admin's pages for teams, invitations and API tokens."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from knox.models import AuthToken

from evaluation.core.errors import InputError
from leaderboard.accounts import services as account_services
from leaderboard.accounts.admin.users import LimitedLoginForm, UserAdmin
from leaderboard.accounts.selectors import describe_departure, describe_invitation, describe_team, describe_token
from leaderboard.losses import Loss
from leaderboard.models import Invitation, Membership, Team, TeamToken
from leaderboard.permissions import ADD_MEMBER, REMOVE_MEMBER, may, require_permissions
from leaderboard.web.admin.base import PagedAdmin, ReadOnlyAdmin
from leaderboard.web.forms import EditForm

__all__ = ["InvitationAdmin", "LimitedLoginForm", "MembershipInline", "TeamAdmin", "TeamTokenAdmin", "UserAdmin"]

admin.site.unregister(AuthToken)  # TeamTokenAdmin takes its place


def _may_manage(request: Any, team: Team | None) -> bool:
    """Return whether the user may change this team's members.

    Members of the Maintainers team publish without approval or quota, so only superusers may choose them.
    """
    return bool(request.user.is_superuser or not (team and team.is_maintainers))


class MembershipForm(EditForm, forms.ModelForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.pk and "user" in self.fields:
            self.fields["user"].disabled = True  # or a member could be replaced with no confirmation
            self.fields["user"].widget.can_add_related = False


class MembershipInline(admin.TabularInline):
    model = Membership
    form = MembershipForm
    autocomplete_fields = ["user"]
    can_delete = False  # the Remove link confirms first, and revokes the member's tokens
    ordering = ["pk"]
    extra = 0

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["removal"] if may(request.user, REMOVE_MEMBER) and _may_manage(request, obj) else []

    @admin.display(description="")
    def removal(self, membership: Membership) -> str:
        if not membership.pk:
            return ""
        url = reverse("admin:team-remove-member", args=[membership.team_id, membership.pk])
        return format_html('<a class="deletelink" href="{}">Remove</a>', url)


@admin.register(Team)
class TeamAdmin(PagedAdmin):
    list_display = ["name", "members", "created_at"]
    search_fields = ["name"]
    prepopulated_fields = {"slug": ["name"]}
    inlines = [MembershipInline]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        return Team.objects.annotate(member_count=Count("memberships")).order_by("name")

    def has_change_permission(self, request: HttpRequest, obj: Team | None = None) -> bool:
        return super().has_change_permission(request, obj) and _may_manage(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Team | None = None) -> bool:
        return super().has_delete_permission(request, obj) and _may_manage(request, obj)

    def list_losses(self, row: Team) -> list[Loss]:
        return [describe_team(row)]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.remove_member)
        return [path("<int:pk>/members/<int:membership>/remove/", view, name="team-remove-member"), *super().get_urls()]

    def remove_member(self, request: HttpRequest, pk: int, membership: int) -> HttpResponse:
        require_permissions(request.user, REMOVE_MEMBER)
        member = get_object_or_404(Membership, team=pk, pk=membership)
        if not self.has_change_permission(request, member.team):
            raise PermissionDenied

        def then() -> None:
            try:
                account_services.remove_member(member)
            except InputError as error:
                messages.error(request, str(error))
            else:
                self.log_change(request, member.team, f"Removed {member.user}")
                messages.success(request, f"{member.user} has left {member.team}, and their tokens for it are revoked.")

        action = f"Remove {member.user}"
        back = reverse("admin:leaderboard_team_change", args=[pk])
        losses = [describe_departure(member)]
        return self.ask(request, f"{action}?", forms.Form, then, losses=losses, button=action, back=back) or redirect(
            back
        )

    @admin.display(ordering="member_count")
    def members(self, team: Any) -> int:
        return int(team.member_count)


@admin.register(Invitation)
class InvitationAdmin(PagedAdmin):
    list_display = ["__str__", "email", "invited_by", "expires_at", "accepted_by"]
    list_select_related = ["team", "invited_by", "accepted_by"]
    autocomplete_fields = ["team"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Invitation | None = None) -> bool:
        return super().has_delete_permission(request, obj) and _may_manage(request, obj.team if obj else None)

    def list_losses(self, row: Invitation) -> list[Loss]:
        return [describe_invitation(row)]

    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        if obj.team:
            require_permissions(request.user, ADD_MEMBER)  # whoever makes the link could use it to join
        if not _may_manage(request, obj.team):
            raise PermissionDenied(f"Only a superuser can invite to {obj.team}.")
        obj.link = account_services.save_invitation(obj, request.user, request.build_absolute_uri("/"))

    def add_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        """Add an invitation, and mail it only after the form's transaction has ended."""
        response = super().add_view(request, *args, **options)
        for invitation, link in getattr(response, "context_data", {}).get("links", ()):
            if failure := account_services.mail_invitation(invitation, link):
                messages.warning(request, f"No mail was sent: {failure}. Pass the link on yourself.")
            elif invitation.email:
                messages.success(request, f"The link was also mailed to {invitation.email}.")
        return response

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        advice = f"It works once, for {account_services.LIFETIME.days} days, and cannot be looked up later."
        return self.show(request, "links.html", "Invitation link", links=[(obj, obj.link)], advice=advice)


@admin.register(TeamToken)
class TeamTokenAdmin(ReadOnlyAdmin):
    list_display = ["name", "team", "token__user", "token__created", "last_used_on"]
    list_select_related = ["team", "token__user"]
    fields = ["name", "team", "last_used_on"]
    actions = ["revoke"]
    has_delete_permission = admin.ModelAdmin.has_delete_permission  # or its user and team could not be deleted

    def list_losses(self, row: TeamToken) -> list[Loss]:
        return [describe_token(row)]

    @admin.action(description="Revoke", permissions=["delete"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[TeamToken]) -> HttpResponse | None:
        def then() -> None:
            self.apply_each(request, tokens, account_services.revoke_token, "Revoked")

        losses = [*map(describe_token, tokens)]
        return self.ask(request, "Revoke these tokens?", forms.Form, then, losses=losses, button="Revoke")
