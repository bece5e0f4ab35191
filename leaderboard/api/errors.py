from dataclasses import asdict
from typing import Any

from rest_framework.response import Response
from rest_framework.views import exception_handler

from evaluation.core.errors import InputError
from leaderboard.errors import find_status


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        return Response(
            {"detail": str(error), "problems": [asdict(problem) for problem in error.problems]},
            status=find_status(error),
        )
    return exception_handler(error, context)
