"""Defines what a provider is given, and what it returns."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from importlib.metadata import version

from evaluation.core.limits import MAX_RESPONSE_CHARACTERS, MIB
from evaluation.core.tasks import Task
from evaluation.kinds.fetch import Call

_LONGEST_QUOTE = 10_000


@dataclass(frozen=True)
class Policy:
    """The limits of a run. They are fixed before it starts, and recorded with each result."""

    timeout_s: float = 45
    retries: int = 1
    max_bytes: int = 32 * MIB
    host_limit: int = 2  # attempts at once at one host
    check_references: bool = False


@dataclass(frozen=True)
class Returned:
    """What one call to a provider returned, and whether it is worth trying again."""

    call: Call
    files: dict[str, bytes] = field(default_factory=dict)  # by SHA-256
    retry_after_s: float | None = None  # set if another call may go better
    outage: bool = False  # this machine could not try
    false_start: bool = False  # the service's address, key or template is wrong


class CallError(Exception):
    """Nothing that can be scored came back. Put the server's own words in `quoted`, never in the message."""

    def __init__(self, message: str, *, transient: bool = False, outage: bool = False, quoted: str = "") -> None:
        super().__init__(message)
        self.transient = transient
        self.outage = outage
        self.quoted = quoted


@dataclass(frozen=True)
class Ready:
    """A provider that has finished setting up, so that setup is not counted in a call's time."""

    version: str
    fetch: Callable[[Task], Awaitable[Returned]]


OWN_VERSION = f"Webbench {version('webbench')}"


def fail_call(error: str, quoted: str) -> Call:
    return Call(ok=False, error=error, text=quoted[:_LONGEST_QUOTE])


def check_length(length: int) -> None:
    if length > MAX_RESPONSE_CHARACTERS:
        raise CallError(f"The text is over the limit of {MAX_RESPONSE_CHARACTERS:,} characters.")


def find_pause(status_code: int | None, retry_after: str = "") -> float | None:
    """Return the seconds to wait before a retry, or None for no retry. Only a busy or broken server is retried."""
    if status_code not in (408, 429, 500, 502, 503, 504):
        return None
    return float(retry_after) if retry_after.isascii() and retry_after.isdecimal() else 0
