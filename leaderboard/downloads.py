"""Files as HTTP downloads."""

import os
from collections.abc import Sequence

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.http import content_disposition_header

from evaluation.core.limits import MIB
from evaluation.core.tasks import Task
from evaluation.curation.exports import MEDIA_TYPES, export_tasks
from leaderboard.models import SuiteVersion
from leaderboard.storage.downloads import BusyError, Download, open_download

_RETRY_AFTER_S = 5
_BUSY = "Too many downloads are being prepared. Reload this page in a few seconds to get yours."
_MEDIA_TYPES = {
    **{ending: f"{media_type}; charset=utf-8" for ending, media_type in MEDIA_TYPES.items()},
    "zip": "application/zip",
    "har": "application/json",
}


def attach_download(request: HttpRequest, download: Download, name: str) -> HttpResponseBase:
    """The whole file, or a 503 if it cannot be built just now. The server sends a large one without a thread."""
    try:
        file = open_download(download)
    except BusyError:
        refusal = render(request, "503.html", {"problem": _BUSY}, status=503)
        refusal["Retry-After"] = _RETRY_AFTER_S
        return refusal
    media_type = _MEDIA_TYPES[name.rpartition(".")[2]]
    if os.fstat(file.fileno()).st_size > MIB:
        return FileResponse(file, as_attachment=True, filename=name, content_type=media_type)
    with file:
        return HttpResponse(
            file.read(), media_type, headers={"Content-Disposition": content_disposition_header(True, name)}
        )


def attach_tasks(version: SuiteVersion, tasks: Sequence[Task], file_format: str) -> HttpResponse:
    """For the admin, where a draft can change between two requests."""
    name = f"{version.suite.slug}-v{version.number}.{file_format}"
    return HttpResponse(
        export_tasks(version.suite.family, tasks, file_format),
        content_type=_MEDIA_TYPES[file_format],
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
