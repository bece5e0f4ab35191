from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("accounts/", include("allauth.account.urls")),
    path("api/v1/", include("leaderboard.api.urls")),
    path("", include("leaderboard.views.urls")),
]
