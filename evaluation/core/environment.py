"""Reads the settings that commands take from environment variables, with or without a site."""

import os
from pathlib import Path

from evaluation.core.errors import InputError
from evaluation.core.limits import DEFAULT_LIMITS, MIB, Limits

CHECKOUT = Path(__file__).resolve().parents[2]


IN_CHECKOUT = (CHECKOUT / "manage.py").exists() and (CHECKOUT / "templates").is_dir()


def find_data_dir() -> Path:
    """Return the data folder. It does not depend on the working directory, so no command starts a second site."""
    if chosen := os.environ.get("WEBBENCH_DATA_DIR"):
        return Path(chosen).expanduser().resolve()
    if IN_CHECKOUT:
        return CHECKOUT / "data"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "webbench"


def find_agents_file() -> Path | None:
    """Return the file in which a maintainer lists their own agents, or None.

    The list is a file so that no web page can add a command to it.
    """
    if chosen := os.environ.get("WEBBENCH_AGENTS_FILE"):
        return Path(chosen).expanduser().resolve()
    default = find_data_dir() / "agents.toml"
    return default if default.exists() else None


def read_number(name: str, default: int, least: int = 1) -> int:
    """Return the whole number in an environment variable, or `default` if it is unset or empty."""
    value = os.environ.get(name, "").strip()
    if not value:
        return default
    if not value.isdecimal() or int(value) < least:
        raise InputError(f"{name} should be a whole number{' above 0' if least else ''}, not {value!r}")
    return int(value)


def read_limits() -> Limits:
    return Limits(
        unpacked_bytes=read_number("WEBBENCH_MAX_UNPACKED_MB", DEFAULT_LIMITS.unpacked_bytes // MIB) * MIB,
        file_bytes=read_number("WEBBENCH_MAX_FILE_MB", DEFAULT_LIMITS.file_bytes // MIB) * MIB,
        files=read_number("WEBBENCH_MAX_FILES", DEFAULT_LIMITS.files),
        image_pixels=read_number("WEBBENCH_MAX_IMAGE_PIXELS", DEFAULT_LIMITS.image_pixels),
    )
