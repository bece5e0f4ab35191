"""Formats log lines as plain text or JSON, and removes secrets from them."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from functools import cache
from urllib.parse import unquote

from django.conf import settings

from evaluation.core.redaction import REDACTED, redact_text
from evaluation.core.secrets import SecretScrubber

FIELDS = ("method", "route", "status", "duration_ms", "job", "kind", "submission", "tries")  # that `extra` may give
_SECRET_SETTING = re.compile(r"(?:WEBBENCH|AWS)_.*(?:KEY|TOKEN)")
_PASSWORD_IN_URL = re.compile(r"\w+://[^/@:]*:(.+)@")
_SECRET_PATH = re.compile(r"(/(?:invitations|password/reset/key|confirm-email)/)[^/\s]+")


@cache
def _make_scrubber() -> SecretScrubber:
    values = [value for name, value in os.environ.items() if _SECRET_SETTING.fullmatch(name)]
    urls = (_PASSWORD_IN_URL.match(value) for name, value in os.environ.items() if name.startswith("WEBBENCH_"))
    passwords = [found[1] for found in urls if found]
    return SecretScrubber([str(settings.SECRET_KEY), *values, *passwords, *map(unquote, passwords)])


def scrub(text: str) -> str:
    """Remove the site's own secrets, the secret parts of links, and anything else that looks like a credential."""
    return redact_text(_SECRET_PATH.sub(rf"\1{REDACTED}", _make_scrubber().scrub_text(text)))


class PlainFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return scrub(super().format(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": scrub(record.getMessage()),
            **{name: getattr(record, name) for name in FIELDS if hasattr(record, name)},
        }
        return json.dumps(line | ({"error": scrub(self.formatException(record.exc_info))} if record.exc_info else {}))
