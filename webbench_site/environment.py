"""Holds the settings that are needed before Django is loaded, or without it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from evaluation.core.environment import CHECKOUT, IN_CHECKOUT

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel has templates/ and static/ inside this package.
ASSET_DIR = CHECKOUT if IN_CHECKOUT else PACKAGE_DIR


def load_secret_key(data_dir: Path) -> str:
    """Return the data folder's secret key, creating it on the first start."""
    path = data_dir / "secret-key"
    if not path.exists():
        # Linking a finished file means that two first starts agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
