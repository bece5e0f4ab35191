from django.db import models


class Orphan(models.Model):
    """A blob that nothing named when it was last looked at. Storing it again deletes this row, and so saves it."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    found_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.sha256
