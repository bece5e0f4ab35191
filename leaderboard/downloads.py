"""Task files as HTTP downloads."""

from collections.abc import Sequence

from django.http import HttpResponse

from evaluation.curation.exports import MEDIA_TYPES, export_tasks
from evaluation.tasks import Task
from leaderboard.models import SuiteVersion


def attach_tasks(version: SuiteVersion, tasks: Sequence[Task], file_format: str) -> HttpResponse:
    name = f"{version.suite.slug}-v{version.number}.{file_format}"
    return HttpResponse(
        export_tasks(version.suite.family, tasks, file_format),
        content_type=f"{MEDIA_TYPES[file_format]}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
