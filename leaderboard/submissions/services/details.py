"""Validates the details that a submitter gives with their results, and updates them once they are stored."""

from typing import Annotated, Any, Self

from django.core.exceptions import ValidationError as DjangoValidationError
from django.core.validators import URLValidator
from django.db import transaction
from pydantic import AfterValidator, Field, FiniteFloat, field_validator, model_validator

from leaderboard.database.locks import lock_submission, lock_suite
from leaderboard.errors import ConflictError
from leaderboard.inputs import Input, unify_line_ends
from leaderboard.models import Submission, Upload
from leaderboard.models.submissions import MAX_NAME_LENGTH
from leaderboard.scoring.services.standings import rebuild_standing
from leaderboard.submissions.services.lifecycle import publish_submission
from leaderboard.submissions.services.pricing import reprice_attempts

MAX_LINKS = 5
MAX_NOTES_LENGTH = 5000
MAX_COLUMNS = 50
MAX_FILE_NAME_LENGTH = 255
# No submission keeps these.
_OF_THE_UPLOAD = {"publish", "keep_details", "ask_first", "columns", "verdicts_name", "verdicts_bytes"}


def _tidy_name(name: str) -> str:
    name = " ".join(name.split())
    if not name.isprintable():
        raise ValueError("should be printable text")
    return name


def _check_links(links: list[str]) -> list[str]:
    for link in links:
        try:
            URLValidator(schemes=["http", "https"])(link)
        except DjangoValidationError:
            raise ValueError(f"should be whole addresses that start with https:// or http://, unlike {link}") from None
    return links


Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_tidy_name)]
Price = Annotated[FiniteFloat, Field(ge=0, le=1e6)]


class Details(Input):
    """The details that a submitter gives with their results.

    An upload stores these until it is finished, so a new field needs a default.
    """

    agent: Annotated[Name, Field(min_length=1)]
    model: Name = ""
    links: Annotated[list[str], Field(max_length=MAX_LINKS), AfterValidator(_check_links)] = []
    notes: str = Field(default="", max_length=MAX_NOTES_LENGTH)
    input_price_usd: Price | None = None
    output_price_usd: Price | None = None
    dry_run: bool = False
    publish: bool = False
    keep_details: bool = False  # if the results are stored already, leave that entry's details as they are
    ask_first: bool = False  # only check results that may be a mistake, and keep a checked upload for submitting
    columns: list[Annotated[str, Field(max_length=500)]] = Field(default=[], max_length=MAX_COLUMNS)  # FIELD=HEADING
    verdicts_name: str = Field(default="verdicts", min_length=1, max_length=MAX_FILE_NAME_LENGTH)
    verdicts_bytes: int = Field(default=0, ge=0)  # at the end of the upload

    @field_validator("notes", mode="before")
    @classmethod
    def _unify_notes(cls, notes: Any) -> Any:
        return unify_line_ends(notes) if isinstance(notes, str) else notes

    @model_validator(mode="after")
    def _check_prices(self) -> Self:
        if (self.input_price_usd is None) != (self.output_price_usd is None):
            raise ValueError("Give both token prices, or neither")
        return self

    def _list_given(self, replace: bool) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=not replace, exclude=_OF_THE_UPLOAD)

    def list_changes(self, submission: Submission, *, replace: bool = False) -> dict[str, Any]:
        """Return the given values that differ from the submission's, ignoring the line ends of its stored notes."""
        given = self._list_given(replace)
        stored = {name: getattr(submission, name) for name in given} | {"notes": unify_line_ends(submission.notes)}
        return {name: value for name, value in given.items() if value != stored[name]}

    def apply_to(self, submission: Submission, *, replace: bool = False) -> None:
        for name, value in self._list_given(replace).items():
            setattr(submission, name, value)


@transaction.atomic
def update_details(submission: Submission, details: Details, *, replace: bool = False) -> None:
    """Update an entry's details on every version. A detail that is not given is kept, unless `replace` clears it."""
    lock_suite(submission.version.suite_id)
    for entry in submission.lineage.order_by("version__number"):
        before = (entry.prices, entry.model)
        details.apply_to(entry, replace=replace)
        entry.save()
        if (entry.prices, entry.model) != before:
            reprice_attempts(entry)
            for standing in entry.standings.select_related("scorer"):
                rebuild_standing(entry, standing.scorer)
    submission.refresh_from_db()


@transaction.atomic
def amend_submission(submission: Submission, details: Details, *, replace: bool = False) -> None:
    """Apply a team's correction. The entry then needs approval again, and a rejected one can be resubmitted."""
    lock_submission(submission)
    if not details.list_changes(submission, replace=replace):
        return
    if not submission.can_amend:
        advice = " Withdraw it first" if submission.can_withdraw else ""
        raise ConflictError(f"{submission} is {submission.listing}, so its details cannot change.{advice}")
    if submission.has_fixed_model and details.model != submission.model and (details.model or replace):
        raise ConflictError(f"{submission} was run here, so its model stays the one that was called")
    if details.agent != submission.agent:
        _prepare_renaming(submission, details.agent)
    if submission.listing == Submission.Listing.REJECTED:
        submission.listing = Submission.Listing.PRIVATE
        submission.reason = ""
    submission.lineage.update(approved_at=None, listing=submission.listing, reason=submission.reason)
    update_details(submission, details, replace=replace)


def _prepare_renaming(submission: Submission, agent: str) -> None:
    """Refuse a name that has these results already, and keep a repeat of the upload from bringing the old name back."""
    for entry in submission.lineage.exclude(fingerprint=""):
        if twin := entry.version.submissions.filter(
            team=entry.team_id, agent=agent, fingerprint=entry.fingerprint
        ).first():
            raise ConflictError(f"These results are already stored under that name, as {twin}")
    for upload in Upload.objects.filter(submission__in=submission.lineage):
        upload.revise(agent=agent)


@transaction.atomic
def apply_request(submission: Submission, details: Details) -> None:
    """Apply the details and the request to publish that came with an upload, or raise if that is not allowed.

    This also serves for an earlier submission, when the upload turns out to hold the same results.
    """
    if not details.keep_details:
        amend_submission(submission, details)
    if details.publish and not details.dry_run and not submission.can_withdraw:
        publish_submission(submission)


def list_unapplied(submission: Submission) -> dict[str, Any]:
    """Return the changed details that came with the latest upload of these results, and await the team's decision."""
    upload = Upload.objects.filter(submission=submission).first()
    entry = submission.duplicate_of or submission
    if upload is None or submission.dry_run:
        return {}
    details = Details.model_validate(upload.details)
    return details.list_changes(entry) if details.keep_details else {}
