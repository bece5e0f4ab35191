"""What a submitter says of their results, checked once however it arrived."""

from typing import Annotated, Any, Self

from django.core.exceptions import ValidationError as DjangoValidationError
from django.core.validators import URLValidator
from pydantic import AfterValidator, Field, FiniteFloat, field_validator, model_validator

from leaderboard.models import Submission
from leaderboard.models.submissions import MAX_NAME_LENGTH
from leaderboard.services.inputs import Input, unify_line_ends

MAX_LINKS = 5
MAX_NOTES_LENGTH = 5000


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
    """An upload keeps these until it is finished, so add fields only with a default."""

    agent: Annotated[Name, Field(min_length=1)]
    model: Name = ""
    links: Annotated[list[str], Field(max_length=MAX_LINKS), AfterValidator(_check_links)] = []
    notes: str = Field(default="", max_length=MAX_NOTES_LENGTH)
    input_price_usd: Price | None = None
    output_price_usd: Price | None = None
    dry_run: bool = False
    publish: bool = False
    keep_details: bool = False  # if the results are stored already, leave that entry's details as they are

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
        return self.model_dump(exclude_defaults=not replace, exclude={"publish", "keep_details"})

    def list_changes(self, submission: Submission, *, replace: bool = False) -> dict[str, Any]:
        """The given values that differ from the submission's. Stored notes can have any line ends."""
        given = self._list_given(replace)
        stored = {name: getattr(submission, name) for name in given} | {"notes": unify_line_ends(submission.notes)}
        return {name: value for name, value in given.items() if value != stored[name]}

    def apply_to(self, submission: Submission, *, replace: bool = False) -> None:
        for name, value in self._list_given(replace).items():
            setattr(submission, name, value)
