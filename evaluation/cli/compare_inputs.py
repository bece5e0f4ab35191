"""What `webbench compare` compares: results, a bundle, or a submission on a site."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
from pydantic import BaseModel, ValidationError

from evaluation.bundles.reading import open_bundle
from evaluation.cli.api_client import wait_while_busy
from evaluation.cli.terminal import progress_bar, warn
from evaluation.core.environment import read_limits
from evaluation.core.errors import InputError, count_of, name_some
from evaluation.core.tasks import Task
from evaluation.core.text import parse_json
from evaluation.core.verdicts import Status
from evaluation.family import Family
from evaluation.files.sources import Source, open_source
from evaluation.pipeline import bundle_check
from evaluation.pipeline.detection import detect_results, read_task_file
from evaluation.pipeline.scoring import score_results
from evaluation.registry import FAMILIES
from evaluation.stats.outcomes import Outcome, Prices, drop_unasked, read_outcome

_ADDRESS = re.compile(r"(https?://.+?)(?:/api/v1)?/submissions/([0-9]+)/?(?:[?#].*)?")
_TIMEOUT_S = 120


@dataclass(frozen=True)
class Reading:
    task_file: Path | None
    trials: int | None
    scorer_name: str | None
    prices: Prices | None
    token: str | None


@dataclass
class Side:
    name: str
    family: Family
    scorer_name: str
    outcomes: list[Outcome]
    facets: dict[str, dict[str, str]]
    names_own_tasks: bool = False  # so a task that it lacks may be one that it skipped
    version: str = ""
    tasks: dict[str, Task] = field(default_factory=dict)  # if they are known as the suite has them
    scorer_revision: int | None = None  # a site's export does not give it


class _Row(BaseModel):
    suite: str
    version: int
    agent: str
    family: str
    scorer: str
    facets: dict[str, str]
    asked: bool


def read_side(given: str, reading: Reading) -> Side:
    if given.startswith(("http://", "https://")):
        side = _download(given, reading.token)
    else:
        with open_source(Path(given), read_limits()) as source:
            side = _read_bundle(source) if open_bundle(source) and not reading.scorer_name else _score(source, reading)
    if any(outcome.status is Status.HIDDEN for outcome in side.outcomes):
        raise InputError("has private verdicts, so it cannot be compared task by task", file=given)
    return side


def _score(source: Source, reading: Reading) -> Side:
    listed = read_task_file(reading.task_file, source.limits) if reading.task_file else None
    family = detect_results(source, listed)
    with progress_bar("Reading") as progress:
        report = score_results(
            family,
            source,
            tasks=family.tasks.read(listed) if listed else None,
            trials=reading.trials,
            prices=reading.prices,
            scorer_name=reading.scorer_name,
            progress=progress,
        )
    warn(f"{source.name}: {warning}" for warning in report.warnings)
    facets = {key: task.facets for key, task in report.tasks.items()}
    return Side(
        source.name,
        family,
        report.scorer.name,
        report.outcomes,
        facets,
        names_own_tasks=not listed,
        scorer_revision=report.scorer.revision,
    )


def _read_bundle(source: Source) -> Side:
    bundle = open_bundle(source)
    assert bundle
    head, facets = bundle.head, {key: task.facets for key, task in bundle.tasks.items()}
    asked = (head.submission.lacking_tasks, head.suite.trials - head.submission.lacking_trials)
    outcomes = drop_unasked(bundle_check.read_outcomes(source, bundle), *asked)
    return Side(
        head.submission.agent,
        bundle_check.find_family(bundle),
        head.scorer.name,
        outcomes,
        facets,
        version=f"{head.suite.slug} v{head.suite.version}",
        tasks=bundle.tasks,
        scorer_revision=head.scorer.revision,
    )


def _download(address: str, token: str | None) -> Side:
    if (found := _ADDRESS.fullmatch(address)) is None:
        raise InputError("should be a submission's address, such as https://host/submissions/12/", file=address)
    try:
        headers = {"Authorization": f"Token {token}"} if token else {}
        url = f"{found[1]}/submissions/{found[2]}/attempts.jsonl"
        response = wait_while_busy(lambda: httpx2.get(url, headers=headers, timeout=_TIMEOUT_S))
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise InputError(f"did not answer: {type(error).__name__}", file=address) from None
    if not response.is_success:
        advice = "It may have no score yet, or be private: give --token"
        advice = "Try again later" if response.is_server_error else advice
        raise InputError(f"answered HTTP {response.status_code}. {advice}", file=address)
    rows = [parse_json(line, address) for line in response.text.rstrip().split("\n")]
    try:
        described, outcomes = [_Row.model_validate(row) for row in rows], [read_outcome(row, address) for row in rows]
        family = FAMILIES[described[0].family]
    except (ValidationError, KeyError):
        raise InputError("did not answer as this release of Webbench does", file=address) from None
    pairs = [(outcome, row) for outcome, row in zip(outcomes, described, strict=True) if row.asked]
    facets = {outcome.task_id: row.facets for outcome, row in pairs}
    return Side(
        described[0].agent,
        family,
        described[0].scorer,
        [outcome for outcome, _ in pairs],
        facets,
        version=f"{described[0].suite} v{described[0].version}",
    )


def _drop_reworded(a: Side, b: Side) -> list[str]:
    if not (a.tasks and b.tasks):
        differ = a.version and b.version and a.version != b.version
        return [f"{a.version} and {b.version} may word tasks differently. Their bundles would tell"] if differ else []
    match_id = a.family.tasks.match_id
    alike = {match_id(task.id) for task, _ in a.family.pair_tasks(a.tasks.values(), b.tasks.values())}
    changed = ({*map(match_id, a.tasks)} & {*map(match_id, b.tasks)}) - alike
    for side in (a, b):
        side.outcomes = [each for each in side.outcomes if match_id(each.task_id) not in changed]
    return [f"Left out, as they ask different things: {count_of(len(changed), 'task')}"] if changed else []


def align(a: Side, b: Side) -> list[str]:
    """Give both the same ids, and a 0 for what one skipped: else a run that died early would look no worse."""
    if a.family is not b.family:
        raise InputError(f"{a.name} is of the {a.family.name} family, and {b.name} of the {b.family.name} family")
    warnings = _drop_reworded(a, b)
    spellings = {a.family.tasks.match_id(each.task_id): each.task_id for each in a.outcomes}
    b.outcomes = [
        each._replace(task_id=spellings.get(a.family.tasks.match_id(each.task_id), each.task_id)) for each in b.outcomes
    ]
    tasks = [{each.task_id: each for each in side.outcomes} for side in (a, b)]
    if tasks[0].keys().isdisjoint(tasks[1]):
        raise InputError(f"{a.name} and {b.name} have no task in common")
    trials = [1 + max(each.trial for each in side.outcomes) for side in (a, b)]
    if trials[0] != trials[1]:
        warnings.append("The trials differ: {} and {}. With --trials, one that results lack scores 0".format(*trials))
    if a.scorer_name != b.scorer_name:
        warnings.append(f"The scorers differ: {a.scorer_name} and {b.scorer_name}")
    elif a.scorer_revision and b.scorer_revision and a.scorer_revision != b.scorer_revision:
        warnings.append(f"The scorers differ: revisions {a.scorer_revision} and {b.scorer_revision} of {a.scorer_name}")
    for side, own, other in ((a, tasks[0], tasks[1]), (b, tasks[1], tasks[0])):
        if absent := [each for key, each in other.items() if key not in own]:
            fate = "scored 0" if side.names_own_tasks else "left out"
            named = name_some([each.task_id for each in absent])
            warnings.append(f"Not in {side.name}, and {fate}: {count_of(len(absent), 'task')} ({named})")
            zeros = (
                Outcome(each.task_id, 0, Status.MISSING, 0, sizes=each.sizes, stratum=each.stratum) for each in absent
            )
            side.outcomes += zeros if side.names_own_tasks else ()
    return warnings
