"""The settings that are needed before Django is, or without it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from evaluation.limits import DEFAULT_LIMITS, MIB, Limits
from evaluation.problems import InputError

PACKAGE_DIR = Path(__file__).resolve().parent
IN_CHECKOUT = (PACKAGE_DIR.parent / "manage.py").exists() and (PACKAGE_DIR.parent / "templates").is_dir()
# A wheel carries templates/ and static/ inside this package.
ASSET_DIR = PACKAGE_DIR.parent if IN_CHECKOUT else PACKAGE_DIR


def find_data_dir() -> Path:
    """The same folder from any working directory, so that a command never starts a second site by accident."""
    if chosen := os.environ.get("WEBBENCH_DATA_DIR"):
        return Path(chosen).expanduser().resolve()
    if IN_CHECKOUT:
        return PACKAGE_DIR.parent / "data"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "webbench"


def find_agents_file() -> Path | None:
    """Where a maintainer names their own agents. It is a file, so that no web page can add a command."""
    if chosen := os.environ.get("WEBBENCH_AGENTS_FILE"):
        return Path(chosen).expanduser().resolve()
    default = find_data_dir() / "agents.toml"
    return default if default.exists() else None


def read_number(name: str, default: int, least: int = 1) -> int:
    value = os.environ.get(name, "").strip()
    if not value:
        return default
    if not value.isdecimal() or int(value) < least:
        raise InputError(f"{name} should be a whole number{' above 0' * least}, not {value!r}")
    return int(value)


def read_limits() -> Limits:
    return Limits(
        unpacked_bytes=read_number("WEBBENCH_MAX_UNPACKED_MB", DEFAULT_LIMITS.unpacked_bytes // MIB) * MIB,
        file_bytes=read_number("WEBBENCH_MAX_FILE_MB", DEFAULT_LIMITS.file_bytes // MIB) * MIB,
        files=read_number("WEBBENCH_MAX_FILES", DEFAULT_LIMITS.files),
        image_pixels=read_number("WEBBENCH_MAX_IMAGE_PIXELS", DEFAULT_LIMITS.image_pixels),
    )


def load_secret_key(data_dir: Path) -> str:
    path = data_dir / "secret-key"
    if not path.exists():
        # Linking a finished file means that two first starts agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
