"""Encrypts API keys for the database, under a key derived from the site's secret key."""

import base64
import json

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def _make_cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("webbench.sealing", "1", algorithm="sha256").digest()))


def seal(secrets: dict[str, str]) -> str:
    """Return the secrets as one encrypted string."""
    return _make_cipher().encrypt(json.dumps({"format": 1, **secrets}).encode()).decode()


def unseal(sealed: str) -> dict[str, str] | None:
    """Decrypt what `seal` made. Return None if it was erased, or if the site's secret key has changed."""
    try:
        secrets: dict[str, str] = json.loads(_make_cipher().decrypt(sealed))
    except InvalidToken:
        return None
    return secrets
