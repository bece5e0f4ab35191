"""Writing files that another process may be reading."""

import json
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    """A reader finds the old content or the new, never a part. Only its owner can read a private file."""
    with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as stream:
        draft = Path(stream.name)
        try:
            stream.write(content)
            stream.flush()
            draft.chmod(0o600 if private else 0o644)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def encode_json(document: Any) -> bytes:
    return json.dumps(document, ensure_ascii=False, indent=2).encode()
