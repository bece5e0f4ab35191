"""Stores notifications. Call these in the transaction that makes the change, so that none is lost or false."""

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from leaderboard.models import MailOptOut, Notification, Submission
from leaderboard.notifications.selectors import has_usable_address


def notify_team(submission: Submission, text: str, path: str = "") -> None:
    """Notify the members of a submission's team. Staff act for the maintainers without membership."""
    members = Q(memberships__team=submission.team_id)
    sender = Q(pk=submission.submitted_by_id, is_staff=True) if submission.team.is_maintainers else Q()
    _notify(User.objects.filter(members | sender), text, path or submission.get_absolute_url())


def notify_staff(permission: str, text: str, path: str, *, ending: str = "") -> None:
    """Notify the staff who have the permission to act on it. Texts with the same `ending` count as the same."""
    _notify(User.objects.with_perm(permission).filter(is_staff=True), text, path, ending)


def _notify(users: QuerySet[User], text: str, path: str, ending: str = "") -> None:
    """Notify each user, unless the same notification is still unread."""
    unread = Notification.objects.filter(is_read=False, text__endswith=ending or text, path=path)
    chosen = list(users.filter(is_active=True).exclude(pk__in=unread.values("user")).distinct())
    opted_out = set(MailOptOut.objects.filter(user__in=chosen).values_list("user", flat=True))
    mailed = {user.pk for user in chosen if settings.CAN_SEND_MAIL and has_usable_address(user)} - opted_out
    Notification.objects.bulk_create(
        Notification(user=user, text=text, path=path, mail_due_at=timezone.now() if user.pk in mailed else None)
        for user in chosen
    )


def mark_read(user: User, through: int) -> None:
    """Mark a user's notifications as read, up to the newest that they were shown."""
    Notification.objects.filter(user=user, is_read=False, pk__lte=through).update(is_read=True)


def choose_mail(user: User, *, is_wanted: bool) -> None:
    if is_wanted:
        MailOptOut.objects.filter(user=user).delete()
    else:
        MailOptOut.objects.get_or_create(user=user)
        Notification.objects.filter(user=user).exclude(mail_due_at=None).update(mail_due_at=None)
