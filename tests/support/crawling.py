"""Everything that a reader can get from a suite, by every route and parameter."""

import io
import zipfile
from itertools import product
from urllib.parse import urlencode

from django.urls import reverse

from evaluation.stats.failures import CAUSES
from leaderboard.models import Artifact, Attempt
from leaderboard.submissions.selectors.submissions import ATTEMPT_FILTERS
from leaderboard.urls import api_patterns, page_patterns

_ACTIONS = "confirm publish withdraw cancel retry"
_ANNOTATING = "ask annotation"
# These write, or are about teams or the site itself. Any other route is read, so a new one is too.
_SKIPPED = {
    *f"{_ACTIONS} health rules submit run edit review upload-labels retire label override".split(),
    *("contest", "contests", "reply", "undo-label"),
    *f"{_ANNOTATING} annotate edit-annotation remove-annotation".split(),
    *(f"api:{name}" for name in f"{_ACTIONS} {_ANNOTATING} root docs schema runs uploads part finish".split()),
}
_OF_TEAMS = ("teams/", "invitations/", "questions/", "inbox/")


def list_addresses(first, second):
    """Of two entries on one version, for the attempts of the first."""
    version, attempts = first.version, list(first.attempts.order_by("task__position"))
    family, task = version.suite.family, attempts[0].task
    hashes = Artifact.objects.filter(attempt__submission=first, kind__in=["image", "file"]).values_list("sha256")
    values = {
        "slug": {"suites": [version.suite.slug], "agents": [first.team.slug]},
        "pk": {
            "submissions": [first.pk],
            "attempts": [each.pk for each in attempts],
            "tasks": [task.pk],
            "judges": [version.scorer_id],
        },
        "other": [Attempt.objects.get(submission=second, task=task).pk],
        "task_id": [each.task.key for each in attempts],
        "case_id": [f"{task.key}-looks", f"{task.key}-journey"] if task.sizes else [],
        "sha256": sorted({*(sha256 for (sha256,) in hashes), task.image_sha256} - {None}),
        **{name: [1] for name in ("number", "name")},
        "frame": [0],
        "key": ["mean_duration_s"],
        "digest": [],
    }
    filters = [{key: value} for key, value in task.facets.items() if key in {facet.key for facet in family.facets}][:1]
    sorts = [{"sort": f"-{metric.key}"} for metric in {each.key[:6]: each for each in family.metrics.all}.values()]
    attempt_filters = [{"show": key} for key in ATTEMPT_FILTERS]
    queries = {
        **dict.fromkeys(("board", "board-csv", "charts", "matrix", "tasks", "api:tasks", "mistakes"), filters),
        **dict.fromkeys(("board-markdown", "board-latex", "chart-svg", "embed"), filters),
        "api:leaderboard": filters + sorts,
        "submission": [*filters, *attempt_filters[1:4:2], {"cause": list(CAUSES)[-1]}],
        "api:attempts": filters + attempt_filters,
        **{name: [{"a": first.pk, "b": second.pk}] for name in ("compare", "api:compare")},
        **dict.fromkeys(("task", "api:cases"), [{"show": "failed"}] if task.sizes else []),
    }
    for namespace, patterns in (("", page_patterns), ("api:", api_patterns)):
        for pattern in patterns:
            name, route, names = namespace + pattern.name, str(pattern.pattern), list(pattern.pattern.converters)
            if name in _SKIPPED or route.startswith(_OF_TEAMS):
                continue
            pools = [
                values[each][route.partition("/")[0]] if each in ("slug", "pk") else values[each] for each in names
            ]
            for arguments, query in product(product(*pools), [{}, *queries.get(name, [])]):
                yield f"{reverse(name, args=arguments)}?{urlencode(query)}"


def read_files(client, addresses):
    """By address, or by address and name within a zip. What is refused is left out."""
    files = {}
    for address in addresses:
        response = client.get(address)
        assert response.status_code in (200, 400, 404), address
        if response.status_code != 200:
            continue
        if response["Content-Type"] == "application/zip":
            with zipfile.ZipFile(io.BytesIO(response.getvalue())) as archive:
                files |= {f"{address}#{name}": archive.read(name) for name in archive.namelist()}
        else:
            files[address] = response.getvalue()
    return files
