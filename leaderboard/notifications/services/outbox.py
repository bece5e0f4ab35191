"""Mails notifications from a worker, so that no request or job waits for the mail server."""

import logging
from datetime import timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator

from leaderboard.models import Notification
from leaderboard.site_url import find_site_url

logger = logging.getLogger(__name__)

PAUSES = [timedelta(minutes=minutes) for minutes in (1, 10, 60)]  # after each failed try but the last
_BATCH_SIZE = 20


def send_due() -> None:
    """Mail a batch of the notifications that are due. Several workers may call this at once."""
    due = Notification.objects.filter(mail_due_at__lte=timezone.now()).select_related("user").order_by("pk")
    for notification in due[:_BATCH_SIZE] if settings.CAN_SEND_MAIL else ():
        tries = notification.mail_tries
        row = Notification.objects.filter(pk=notification.pk)
        # The next try is booked first, so that only one worker sends it, and a worker's death counts as a failure.
        next_try = timezone.now() + PAUSES[tries] if tries < len(PAUSES) else None
        if not row.filter(mail_tries=tries, mail_due_at__isnull=False).update(
            mail_tries=tries + 1, mail_due_at=next_try
        ):
            continue
        try:
            _send(notification)
        except (OSError, ValueError) as error:  # the latter is for an address that no header can hold
            logger.warning("Could not mail notification %s: %s", notification.pk, error)
            row.update(mail_failed=True)
        else:
            row.update(mail_due_at=None, mail_failed=False)


def _send(notification: Notification) -> None:
    site = find_site_url()
    subject = Truncator(" ".join(notification.text.split())).chars(120)
    body = f"{notification.text}\n\n{site}{notification.path}\n\nTo stop these mails: {site}{reverse('inbox')}\n"
    send_mail(settings.ACCOUNT_EMAIL_SUBJECT_PREFIX + subject, body, None, [notification.user.email])
