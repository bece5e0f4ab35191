"""Redacts, scores and describes one attempt. Commands, the Python API, workers and bundle checks all call these."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

from evaluation.core.evidence import Evidence, ImageFile, Transcript
from evaluation.core.redaction import redact
from evaluation.core.tasks import Task
from evaluation.core.verdicts import Status, Verdict
from evaluation.kinds.fetch import FETCH_KIND
from evaluation.kinds.payloads import redact_evidence
from evaluation.scoring.base import Scorer
from evaluation.scoring.judges.methods import ScoringInput
from evaluation.stats.costs import find_list_price, find_run_day, list_calls
from evaluation.stats.crashes import is_time_limit
from evaluation.stats.outcomes import Outcome, Prices

_LOCAL_PORT = re.compile(r"(?<=^http://127\.0\.0\.1):[0-9]+")


class RawAttempt(Protocol):
    """Describes an attempt as a layout read it or a runner made it, which may still hold credentials."""

    @property
    def evidence(self) -> Evidence: ...
    @property
    def transcript(self) -> Transcript | None: ...
    @property
    def images(self) -> Mapping[str, ImageFile]: ...


@dataclass(frozen=True)
class PreparedAttempt:
    """Holds an attempt's redacted evidence, which is all that a scorer or the store may be given.

    Build one directly only from evidence that was redacted before it was stored.
    """

    evidence: Evidence
    images: Mapping[str, ImageFile] = field(default_factory=dict)
    raw_transcript: Transcript | None = field(default=None, repr=False)

    def read_image(self, name: str) -> ImageFile:
        return self.images[name]

    def redact_transcript(self) -> Transcript | None:
        """Return the redacted transcript. It is redacted on demand, because it is large and no scorer reads it."""
        return self.raw_transcript and redact(self.raw_transcript)


def prepare_evidence(attempt: RawAttempt) -> PreparedAttempt:
    """Redact an attempt, once, for its scorer and for the store."""
    return PreparedAttempt(redact_evidence(attempt.evidence), attempt.images, attempt.transcript)


def at_recorded_port(task: Task, recorded_url: str | None) -> Task:
    """Return the task with the port that the attempt ran on. The practice shop takes a new one for each run."""
    if not recorded_url or recorded_url == task.start_url:
        return task
    is_same_page = _LOCAL_PORT.sub(":", task.start_url or "") == _LOCAL_PORT.sub(":", recorded_url)
    return task.model_copy(update={"start_url": recorded_url}) if is_same_page else task


def score_attempt(scorer: Scorer, task: Task, prepared: PreparedAttempt | ScoringInput) -> Verdict:
    """Return the scorer's verdict, without calling a model. An attempt that needs a judge comes back unscored.

    The scorer sees the requests only if it declares that it reads them, since a site loads them only then.
    """
    evidence = prepared.evidence if scorer.reads_capture else prepared.evidence.model_copy(update={"capture": None})
    return scorer.score(at_recorded_port(task, evidence.start_url), evidence, prepared.read_image)


def needs_judge(scorer: Scorer, evidence: Evidence) -> bool:
    """Return whether the attempt's verdict must come from a model."""
    return scorer.method is not None and scorer.early_verdict(evidence) is None


def describe_attempt(
    task_id: str, trial: int, evidence: Evidence, prices: Prices | None = None, model: str = ""
) -> Outcome:
    """Return the attempt's outcome before it has a verdict. A site fills the attempt's row from this.

    Its cost is as it was billed, else at `prices`, else at list prices. `model` is for results that name none.
    """
    cost_usd = evidence.cost_usd
    listed = None
    if cost_usd is None and prices:
        cost_usd = prices.cost_usd(evidence.input_tokens, evidence.output_tokens)
    elif cost_usd is None and (model or evidence.usage):
        calls = list_calls(evidence)
        listed = find_list_price(calls, model, find_run_day(evidence), datetime.now(UTC).date())
        cost_usd = listed.cost_usd(calls) if listed else None
    fetched = FETCH_KIND.read(evidence)
    return Outcome(
        task_id=task_id,
        trial=trial,
        status=Status.UNSCORED,
        score=None,
        claimed_success=evidence.claimed_success,
        duration_s=evidence.duration_s,
        steps=evidence.step_count,
        input_tokens=evidence.input_tokens,
        output_tokens=evidence.output_tokens,
        cost_usd=cost_usd,
        ending=evidence.ending,
        blocked=evidence.blocked,
        looped=evidence.looped,
        list_price_date=listed.day.isoformat() if listed else None,
        timed_out=is_time_limit(evidence.crash or "", is_one_request=fetched is not None),
        http_status=fetched.last.status_code or None if fetched and fetched.last.ok else None,
    )
