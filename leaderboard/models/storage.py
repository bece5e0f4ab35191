from uuid import uuid4

from django.db import models


class DatabaseIdentity(models.Model):
    """The one row that tells this database from any other. Restoring a backup keeps it."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    uuid = models.UUIDField(default=uuid4)

    class Meta:
        constraints = (models.CheckConstraint(condition=models.Q(id=1), name="one_database_identity"),)

    def __str__(self) -> str:
        return str(self.uuid)

    @classmethod
    def read(cls) -> str:
        """Return the identity. It is made on first use, so copies of an empty, migrated database do not share one."""
        return str(cls.objects.get_or_create(id=1)[0].uuid)


class Orphan(models.Model):
    """A blob that nothing referred to when it was last checked. Storing it again deletes this row, and so keeps it."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    found_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.sha256
