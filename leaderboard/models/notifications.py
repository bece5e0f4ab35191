from django.conf import settings
from django.db import models
from django.db.models import Q


class Notification(models.Model):
    """Tells one user of something that happened. It is also the outbox of its mail."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    text = models.TextField()
    path = models.TextField(help_text="Of the page that it is about.")
    created_at = models.DateTimeField(auto_now_add=True)
    is_read = models.BooleanField(default=False)
    mail_due_at = models.DateTimeField(null=True, blank=True, help_text="Empty once no mail is to be sent.")
    mail_tries = models.PositiveSmallIntegerField(default=0)
    mail_failed = models.BooleanField(default=False)

    class Meta:
        ordering = ["-pk"]
        indexes = [
            models.Index(fields=["user"], condition=Q(is_read=False), name="notification_unread"),  # on every page
            models.Index(fields=["mail_due_at"], condition=Q(mail_due_at__isnull=False), name="notification_outbox"),
        ]

    def __str__(self) -> str:
        return self.text


class MailOptOut(models.Model):
    """A user who reads notifications on the site alone."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return f"No mail for user {self.user_id}"
