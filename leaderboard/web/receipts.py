"""A receipt records the response to a submitted form, and is found again by a hash of everything that was sent.

It is claimed before the form is acted on, and filled in afterwards, so that no transaction spans the work.
"""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from cryptography.fernet import Fernet, InvalidToken
from django.apps import apps
from django.db import IntegrityError, transaction
from django.utils.crypto import salted_hmac
from pydantic import BaseModel, ValidationError

from leaderboard.models import Receipt

LIFETIME = timedelta(days=14)

_HALF = 32  # of a key. Its first half identifies the sender and their CSRF token, and its second the whole form.
_USAGE_COLUMNS = ("last_used_on", "spent_usd")  # using a thing does not change it

RowName = tuple[str, str]  # a model's label and a primary key


class StoredResponse(BaseModel):
    """Holds the redirect or the page that answered a form.

    If it has neither, the form took effect but its response failed.
    """

    format: Literal[1] = 1
    location: str = ""
    messages: str = "[]"
    page: str = ""
    rows: list[RowName] = []  # what the form made
    state: str = ""  # of those rows and of the sender's rights, as the form left them


def hash_rows(rows: Iterable[RowName]) -> str | None:
    """Return a hash of these rows' current values, or None if any of them is gone."""
    digest = hashlib.sha256()
    for label, pk in rows:
        found = apps.get_model(label)._base_manager.filter(pk=pk).values().first()
        if found is None:
            return None
        digest.update(repr([value for column, value in found.items() if column not in _USAGE_COLUMNS]).encode())
    return digest.hexdigest()


def _derive(purpose: str, text: str) -> bytes:
    return salted_hmac(f"webbench.receipts.{purpose}", text, algorithm="sha256").digest()


@dataclass(frozen=True)
class SentForm:
    """A submitted form, from which its receipt's key and encryption key are derived.

    Neither field is stored. Both hold the CSRF token, so the database and the secret key together cannot decrypt a
    receipt.
    """

    sender: str = field(repr=False)
    content: str = field(repr=False)

    @property
    def key(self) -> str:
        return _derive("sender", self.sender).hex()[:_HALF] + _derive("form", self.sender + self.content).hex()[:_HALF]

    @property
    def _cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(_derive("outcome", self.sender + self.content)))

    def find(self) -> Receipt | None:
        return Receipt.objects.filter(key=self.key).first()

    def claim(self, replacing: Receipt | None) -> bool:
        """Create the form's receipt, and return whether this request did. Of several that try at once, one succeeds."""
        try:
            with transaction.atomic():
                if replacing:
                    Receipt.objects.filter(key=self.key, created_at=replacing.created_at).delete()
                Receipt.objects.create(key=self.key)
        except IntegrityError:
            return False
        return True

    def release(self) -> None:
        """Delete the receipt if it has no outcome, so that the form can be sent again."""
        Receipt.objects.filter(key=self.key, outcome="").delete()

    def record(self, outcome: StoredResponse) -> None:
        sealed = self._cipher.encrypt(outcome.model_dump_json().encode()).decode()
        Receipt.objects.filter(key=self.key).update(outcome=sealed)

    def read(self, receipt: Receipt) -> StoredResponse:
        try:
            return StoredResponse.model_validate_json(self._cipher.decrypt(receipt.outcome))
        except (InvalidToken, ValidationError):
            return StoredResponse()

    def is_followed(self, receipt: Receipt) -> bool:
        """Return whether the same CSRF token has since been sent with another form."""
        later = Receipt.objects.filter(key__startswith=self.key[:_HALF], created_at__gt=receipt.created_at)
        return later.exclude(key=self.key).exists()
