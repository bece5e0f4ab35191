"""The site's root routes."""

from django.contrib import admin
from django.urls import include, path

from webbench_site.monitoring import metrics

urlpatterns = [
    path("metrics", metrics, name="metrics"),
    path("admin/", admin.site.urls),
    path("accounts/", include("allauth.account.urls")),
    path("", include("leaderboard.urls")),
]
