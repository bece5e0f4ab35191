"""A user's inbox."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from leaderboard.models import MailOptOut, Notification
from leaderboard.notifications.selectors import has_usable_address
from leaderboard.notifications.services import inbox as services
from leaderboard.web.forms import read_form
from leaderboard.web.pages import action_view, page_view, paginate, signed_in_user
from leaderboard.web.parameters import parse_number
from leaderboard.web.sessions import signed_in_view


class MailForm(forms.Form):
    mail = forms.ChoiceField(choices=[("on", "On"), ("off", "Off")])


def count_unread(request: HttpRequest) -> dict[str, Any]:
    """Give templates the number of unread notifications. It is counted only if one shows it."""
    return {"count_unread": lambda: Notification.objects.filter(user=request.user.pk, is_read=False).count()}


@page_view
@signed_in_view
def inbox(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    context = {
        "page": paginate(request, Notification.objects.filter(user=user)),
        "has_address": has_usable_address(user),
        "wants_mail": not MailOptOut.objects.filter(user=user).exists(),
    }
    return render(request, "notifications/inbox.html", context)


@action_view
def open_notification(request: HttpRequest, pk: int) -> HttpResponse:
    notification = get_object_or_404(Notification, user=request.user, pk=pk)
    Notification.objects.filter(pk=pk).update(is_read=True)
    return redirect(notification.path)


@action_view
def mark_read(request: HttpRequest) -> HttpResponse:
    services.mark_read(signed_in_user(request), parse_number(request.POST.get("through", "")) or 0)
    return redirect("inbox")


@action_view
def choose_mail(request: HttpRequest) -> HttpResponse:
    is_wanted = read_form(MailForm(request.POST))["mail"] == "on"
    services.choose_mail(signed_in_user(request), is_wanted=is_wanted)
    messages.success(request, f"Notifications will {'also' if is_wanted else 'no longer'} be mailed to you.")
    return redirect("inbox")
