from django.contrib import admin
from django.urls import include, path

from webbench_site.monitoring import metrics

urlpatterns = [
    path("metrics", metrics, name="metrics"),
    path("admin/", admin.site.urls),
    path("accounts/", include("allauth.account.urls")),
    path("api/v1/", include("leaderboard.api.urls")),
    path("", include("leaderboard.views.urls")),
]
