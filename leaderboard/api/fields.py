"""Fields and small shapes that several resources share."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema_field
from rest_framework import serializers

from evaluation.core.evidence import Ending
from evaluation.core.verdicts import Status
from evaluation.registry import FAMILIES
from leaderboard.models import Task

STATUS_CHOICES = [(status.value, status.value) for status in Status]
VERSION_PARAMETER = OpenApiParameter("version", int, description="The suite's version. The latest by default.")
FACET_PARAMETERS = [
    OpenApiParameter(key, str, many=True, description=f"Only the tasks with this {key}.")
    for key in sorted({facet.key for family in FAMILIES.values() for facet in family.facets})
]


@extend_schema_field(OpenApiTypes.URI)
class Link(serializers.ReadOnlyField):
    """A path on this site, made absolute."""

    def to_representation(self, value: Any) -> str:
        return str(self.context["request"].build_absolute_uri(value))


class Pair(serializers.ListField):
    def __init__(self, child: serializers.Field, **options: Any) -> None:
        super().__init__(child=child, min_length=2, max_length=2, **options)


class CellSerializer(serializers.Serializer):
    """One task and trial. A missing one has no id. Null means unknown."""

    id = serializers.IntegerField(source="attempt_id", allow_null=True)
    task_id = serializers.CharField(source="outcome.task_id")
    trial = serializers.IntegerField(source="outcome.trial")
    status = serializers.ChoiceField(STATUS_CHOICES, source="outcome.status")
    score = serializers.FloatField(source="outcome.score", allow_null=True)
    claimed_success = serializers.BooleanField(source="outcome.claimed_success", allow_null=True)
    false_claim = serializers.BooleanField(source="outcome.false_claim", allow_null=True)
    duration_s = serializers.FloatField(source="outcome.duration_s", allow_null=True)
    step_count = serializers.IntegerField(source="outcome.steps", allow_null=True)
    input_tokens = serializers.IntegerField(source="outcome.input_tokens", allow_null=True)
    output_tokens = serializers.IntegerField(source="outcome.output_tokens", allow_null=True)
    cost_usd = serializers.FloatField(source="outcome.cost_usd", allow_null=True)
    ending = serializers.CharField(source="outcome.ending", allow_null=True, help_text=", ".join(Ending))
    blocked = serializers.BooleanField(source="outcome.blocked", help_text="It ended on a challenge to robots.")
    url = Link(allow_null=True)


class TaskSerializer(serializers.Serializer):
    id = serializers.CharField(source="key")
    instruction = serializers.CharField()
    start_url = serializers.CharField()
    facets = serializers.DictField(child=serializers.CharField())
    tags = serializers.ListField(child=serializers.CharField())
    reference = serializers.SerializerMethodField(help_text="Null where the suite hides it.")
    url = Link(source="get_absolute_url")

    def get_reference(self, task: Task) -> dict[str, Any] | None:
        return task.reference if self.context["access"].references else None


class ProblemSerializer(serializers.Serializer):
    kind = serializers.CharField(
        help_text="invalid, duplicate, missing, unknown, extra, unjudged, reworded, damaged or unscorable."
    )
    file = serializers.CharField(allow_null=True)
    line = serializers.IntegerField(allow_null=True)
    field = serializers.CharField(allow_null=True)
    message = serializers.CharField()
