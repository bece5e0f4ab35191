"""A submission's details, and its end when it cannot be finished."""

from dataclasses import dataclass
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F

from evaluation.outcomes import Prices
from evaluation.problems import InputError
from leaderboard.models import Submission
from leaderboard.models.submissions import MAX_NAME_LENGTH
from leaderboard.services.standings import rebuild_standing


@dataclass(frozen=True)
class Details:
    """What the submitter says of the results."""

    agent: str
    model: str = ""
    prices: Prices | None = None

    def __post_init__(self) -> None:
        for field in ("agent", "model"):
            name = " ".join(getattr(self, field).split())
            if len(name) > MAX_NAME_LENGTH or not name.isprintable():
                raise InputError(f"should be up to {MAX_NAME_LENGTH} printable characters", field=field)
            object.__setattr__(self, field, name)
        if not self.agent:
            raise InputError("is empty; name the agent", field="agent")

    def apply_to(self, submission: Submission) -> None:
        """What was not given stays as it is."""
        submission.agent = self.agent
        submission.model = self.model or submission.model
        if self.prices:
            submission.input_price_usd = self.prices.input_usd
            submission.output_price_usd = self.prices.output_usd


@transaction.atomic
def update_details(submission: Submission, details: Details) -> None:
    submission.refresh_from_db()
    old_prices = submission.prices
    details.apply_to(submission)
    submission.save()
    if (prices := submission.prices) and prices != old_prices:
        cost = F("input_tokens") * prices.input_usd + F("output_tokens") * prices.output_usd
        submission.attempts.update(cost_usd=cost / 1e6)
        for standing in submission.standings.select_related("scorer"):
            rebuild_standing(submission, standing.scorer)


def end_submission(submission: Submission, state: str, error: str) -> None:
    submission.state, submission.error = state, error
    submission.save(update_fields=["state", "error"])
    if state != Submission.State.FAILED:  # our own failure can be retried, and needs the upload
        discard_upload(submission)


def discard_upload(submission: Submission) -> None:
    """An upload is not redacted, so it goes as soon as it has served."""
    if submission.upload:
        transaction.on_commit(partial(default_storage.delete, submission.upload), robust=True)
        submission.upload = ""
        submission.save(update_fields=["upload"])
