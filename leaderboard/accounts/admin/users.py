"""The admin's pages for accounts and groups. Only superusers can do anything that could give someone more rights."""

from typing import Any

from allauth.account import admin as allauth_admin
from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from django.contrib import admin
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from leaderboard.accounts.adapter import make_reset_path
from leaderboard.accounts.selectors import describe_group, describe_user
from leaderboard.losses import Loss
from leaderboard.web.admin.base import PagedAdmin
from leaderboard.web.repeats import note_done

# We replace these admin pages below. Their apps come before ours in INSTALLED_APPS, so they are registered by now.
admin.site.unregister([User, Group, EmailAddress])

_RIGHTS = ("is_staff", "is_superuser", "groups", "user_permissions")


class LimitedLoginForm(AdminAuthenticationForm):
    """Signs in to the admin under the same rate limits as the site's own login page."""

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            self.user_cache = get_adapter().authenticate(self.request, **self.cleaned_data)
            if self.user_cache is None:
                raise self.get_invalid_login_error()
            self.confirm_login_allowed(self.user_cache)
        return self.cleaned_data


def _may_manage(request: Any, user: User | None) -> bool:
    """Return whether the requesting user may change this account.

    Whoever sets an account's password or email can sign in with it and gain its rights, so only superusers may change
    the accounts of staff and maintainers.
    """
    if user is None or request.user.is_superuser:
        return True
    return not (user.is_staff or user.is_superuser or user.memberships.filter(team__is_maintainers=True).exists())


@admin.register(User)
class UserAdmin(PagedAdmin, auth_admin.UserAdmin):
    list_display = ["username", "email", "is_active", "is_staff", "last_login"]
    actions = ["make_reset_links"]

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return super().has_change_permission(request, obj) and _may_manage(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return super().has_delete_permission(request, obj) and _may_manage(request, obj)

    def get_readonly_fields(self, request: Any, obj: User | None = None) -> tuple[str, ...]:
        dates = ("last_login", "date_joined")  # as fields, a sign-in would make every open form stale
        return dates if request.user.is_superuser else (*dates, *_RIGHTS)

    def list_losses(self, row: User) -> list[Loss]:
        return [describe_user(row)]

    def save_model(self, request: Any, obj: User, form: Any, change: bool) -> None:
        if not request.user.is_superuser and any(request.POST.get(name) for name in _RIGHTS):
            raise PermissionDenied("Only a superuser can give staff status, groups or permissions.")
        super().save_model(request, obj, form, change)

    @admin.action(description="Make a password reset link", permissions=["change"])
    def make_reset_links(self, request: HttpRequest, users: QuerySet[User]) -> HttpResponse:
        if barred := [str(user) for user in users if not _may_manage(request, user)]:
            raise PermissionDenied(f"Only a superuser can make a reset link for {', '.join(barred)}.")
        links = [(user, request.build_absolute_uri(make_reset_path(user))) for user in users]
        for user in users:
            self.log_change(request, user, "Made a password reset link")
        note_done(request, *users)
        advice = "Each works once, for three days. Pass it on only when you are sure who is asking."
        return self.show(request, "links.html", "Password reset links", links=links, advice=advice)


class SuperuserAdmin(PagedAdmin):
    """An admin page where only superusers can add, change or delete. Other staff can at most view."""

    def has_add_permission(self, request: Any) -> bool:
        return bool(request.user.is_superuser)

    def has_change_permission(self, request: Any, obj: Any = None) -> bool:
        return bool(request.user.is_superuser)

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return bool(request.user.is_superuser)


@admin.register(Group)
class GroupAdmin(SuperuserAdmin, auth_admin.GroupAdmin):
    def list_losses(self, row: Group) -> list[Loss]:
        return [describe_group(row)]


@admin.register(EmailAddress)
class EmailAddressAdmin(SuperuserAdmin, allauth_admin.EmailAddressAdmin):
    """Only superusers can change email addresses, since a password reset is mailed to any of an account's."""

    @admin.action(description="Mark as verified", permissions=["change"])
    def make_verified(self, request: HttpRequest, addresses: QuerySet[EmailAddress]) -> None:
        super().make_verified(request, addresses)
