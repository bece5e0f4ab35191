from django.db import models


class Receipt(models.Model):
    """Records what a form created, so that sending the same form again creates nothing."""

    key = models.CharField(max_length=64, primary_key=True, help_text="A hash of the sender and of all that was sent.")
    outcome = models.TextField(blank=True, help_text="Encrypted under what was sent, since it can be a token.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.key
