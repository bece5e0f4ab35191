import math
import uuid

from django.conf import settings
from django.db import models

from leaderboard.models.submissions import Submission
from leaderboard.models.suites import SuiteVersion
from leaderboard.models.teams import Team


class Upload(models.Model):
    """A file of results that is being uploaded.

    The row outlives its parts, so that a repeated request finds its submission.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    team = models.ForeignKey(Team, models.CASCADE, related_name="uploads")
    version = models.ForeignKey(SuiteVersion, models.CASCADE, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    identity = models.CharField(max_length=64, unique=True, help_text="A hash of who sends what, and where.")
    name = models.CharField(max_length=255)
    size_bytes = models.PositiveBigIntegerField()
    part_bytes = models.PositiveBigIntegerField()
    details = models.JSONField()
    submission = models.OneToOneField(Submission, models.CASCADE, null=True, related_name="upload")
    touched_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name

    @property
    def part_count(self) -> int:
        return math.ceil(self.size_bytes / self.part_bytes)

    @property
    def missing_parts(self) -> list[int]:
        if self.submission_id:
            return []
        received = set(self.parts.values_list("number", flat=True))
        return [number for number in range(self.part_count) if number not in received]

    def revise(self, **details: object) -> None:
        """Change details that its identity was made from. Sending the same file again is then a new upload."""
        self.details |= details
        self.identity = uuid.uuid4().hex
        self.save()

    def measure_part(self, number: int) -> int:
        return min(self.part_bytes, self.size_bytes - number * self.part_bytes)


class UploadPart(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts", db_index=False)
    number = models.PositiveIntegerField()
    file_name = models.CharField(max_length=255, unique=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "number"], name="each_part_once")]

    def __str__(self) -> str:
        return self.file_name
