"""Stores the deployed shop's state: members' notes, one reservation, and the key that signs its cookies."""

import json
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flask import Flask

_lock = threading.Lock()


@contextmanager
def remember() -> Iterator[dict[str, Any]]:
    path = Path(os.environ["DATA_DIR"], "shop.json")
    with _lock:
        kept = json.loads(path.read_text()) if path.exists() else {}
        yield kept
        path.with_suffix(".draft").write_text(json.dumps(kept))
        path.with_suffix(".draft").replace(path)


def keep_sessions(app: Flask) -> None:
    with remember() as kept:
        app.secret_key = kept.setdefault("key", secrets.token_hex())
