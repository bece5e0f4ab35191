"""The maintainers' pages."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from leaderboard.models import Submission, Suite, Team

admin.site.site_header = admin.site.site_title = "Webbench admin"


class _ExistingOnly(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


@admin.register(Suite)
class SuiteAdmin(_ExistingOnly):
    list_display = ["name", "slug", "family_name"]
    readonly_fields = ["slug", "family_name"]


@admin.register(Team)
class TeamAdmin(_ExistingOnly):
    list_display = ["name", "slug"]


@admin.register(Submission)
class SubmissionAdmin(_ExistingOnly):
    list_display = ["agent", "team", "version", "state", "listed", "created_at"]
    list_select_related = ["team", "version__suite"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
