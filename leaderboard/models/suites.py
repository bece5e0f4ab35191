from django.db import models
from django.db.models import Q
from django.urls import reverse

from evaluation import tasks
from evaluation.families.base import Family
from evaluation.families.registry import FAMILIES
from evaluation.limits import MAX_TRIALS


def family_choices() -> list[tuple[str, str]]:
    return [(family.name, family.title) for family in FAMILIES.values()]


class Suite(models.Model):
    slug = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=120)
    description = models.TextField(blank=True)
    family_name = models.CharField("family", max_length=40, choices=family_choices)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name", "slug"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("board", args=[self.slug])

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]


class SuiteVersion(models.Model):
    """A draft until it is published. From then on its tasks and trials never change."""

    suite = models.ForeignKey(Suite, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    trials = models.PositiveSmallIntegerField(default=1)
    scorer = models.ForeignKey("ScorerRevision", models.PROTECT, related_name="+")
    task_count = models.PositiveIntegerField(default=0, editable=False)
    content_hash = models.CharField(max_length=64, blank=True, editable=False)
    published_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        ordering = ["suite_id", "-number"]
        constraints = [
            models.UniqueConstraint(fields=["suite", "number"], name="version_number_is_unique"),
            models.UniqueConstraint(fields=["suite"], condition=Q(published_at=None), name="one_draft_a_suite"),
            models.CheckConstraint(condition=Q(trials__range=(1, MAX_TRIALS)), name="version_has_trials"),
            models.CheckConstraint(
                condition=Q(published_at=None, content_hash="")
                | (Q(published_at__isnull=False, task_count__gt=0) & ~Q(content_hash="")),
                name="published_version_has_tasks_and_hash",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.suite} v{self.number}" + ("" if self.published_at else " (draft)")

    def get_absolute_url(self) -> str:
        return f"{self.suite.get_absolute_url()}?version={self.number}"


class Task(models.Model):
    version = models.ForeignKey(SuiteVersion, models.CASCADE, related_name="tasks")
    key = models.CharField("id", max_length=tasks.MAX_ID_LENGTH)
    position = models.PositiveIntegerField()
    instruction = models.TextField()
    start_url = models.TextField("start URL", blank=True)
    facets = models.JSONField(default=dict, blank=True)
    reference = models.JSONField(default=dict, blank=True)

    class Meta:
        ordering = ["version_id", "position"]
        constraints = [
            models.UniqueConstraint(fields=["version", "key"], name="task_id_is_unique"),
            models.UniqueConstraint(fields=["version", "position"], name="task_position_is_unique"),
        ]

    def __str__(self) -> str:
        return self.key

    def get_absolute_url(self) -> str:
        return f"{reverse('task', args=[self.version.suite.slug, self.key])}?version={self.version.number}"

    @classmethod
    def from_library(cls, version: SuiteVersion, position: int, task: tasks.Task) -> "Task":
        return cls(
            version=version,
            key=task.id,
            position=position,
            instruction=task.instruction,
            start_url=task.start_url or "",
            facets=task.facets,
            reference=task.reference.model_dump(exclude_defaults=True),
        )

    def to_library(self, family: Family) -> tasks.Task:
        return family.task_type(
            id=self.key,
            instruction=self.instruction,
            start_url=self.start_url or None,
            facets=self.facets,
            reference=self.reference,
        )
