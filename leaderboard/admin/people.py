"""Users, teams, invitations and tokens."""

from typing import Any

from allauth.account.adapter import get_adapter
from django.contrib import admin, messages
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import User
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from knox.models import AuthToken

from leaderboard.accounts import make_reset_path
from leaderboard.admin.base import PagedAdmin, ReadOnlyAdmin
from leaderboard.models import Invitation, Membership, Team, TeamToken
from leaderboard.services import invitations, teams

# Both are replaced below. Their apps come before ours in INSTALLED_APPS, so they are registered by now.
admin.site.unregister([User, AuthToken])


class LimitedLoginForm(AdminAuthenticationForm):
    """The admin's login, under the same rate limits as the site's."""

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            self.user_cache = get_adapter().authenticate(self.request, **self.cleaned_data)
            if self.user_cache is None:
                raise self.get_invalid_login_error()
            self.confirm_login_allowed(self.user_cache)
        return self.cleaned_data


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, PagedAdmin):
    actions = ["make_reset_links"]

    @admin.action(description="Make a password reset link", permissions=["change"])
    def make_reset_links(self, request: HttpRequest, users: QuerySet[User]) -> HttpResponse:
        links = [(user, request.build_absolute_uri(make_reset_path(user))) for user in users]
        for user in users:
            self.log_change(request, user, "Made a password reset link")
        advice = "Each works once, for three days. Pass it on only when you are sure who is asking."
        return self.show(request, "links.html", "Password reset links", links=links, advice=advice)


class MembershipInline(admin.TabularInline):
    model = Membership
    autocomplete_fields = ["user"]
    extra = 0


@admin.register(Team)
class TeamAdmin(admin.ModelAdmin):
    list_display = ["name", "members", "created_at"]
    search_fields = ["name"]
    prepopulated_fields = {"slug": ["name"]}
    inlines = [MembershipInline]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        return Team.objects.annotate(member_count=Count("memberships")).order_by("name")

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

    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        obj.sent = invitations.send_invitation(obj, request.user, request.build_absolute_uri("/"))

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        if obj.sent.mailed:
            messages.success(request, f"The link was also mailed to {obj.email}.")
        advice = f"It works once, for {invitations.LIFETIME.days} days, and is not shown again."
        return self.show(request, "links.html", "Invitation link", links=[(obj, obj.sent.link)], advice=advice)


@admin.register(TeamToken)
class TeamTokenAdmin(ReadOnlyAdmin):
    list_display = ["name", "team", "token__user", "token__created", "last_used_on"]
    list_select_related = ["team", "token__user"]
    fields = ["name", "team", "last_used_on"]
    actions = ["revoke"]
    has_delete_permission = admin.ModelAdmin.has_delete_permission  # or its user and team could not be deleted

    @admin.action(description="Revoke", permissions=["change"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[TeamToken]) -> None:
        self.apply_each(request, tokens, teams.revoke_token, "Revoked")
