"""Reads what an endpoint says when a call fails, and tells the kinds of failure apart.

Providers agree on neither statuses nor codes, and gateways rewrite both, so the words decide.
"""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from evaluation.core.errors import InputError
from evaluation.core.text import parse_json

_TRANSIENT_STATUSES = (408, 409, 425, 429)
_MESSAGE_KEYS = ("error", "errors", "message", "detail", "loc", "msg", "raw")
_CODE_KEYS = ("code", "type", "param", "status")
_READ_CHARACTERS = 2000  # some servers go on to repeat the request, whose words say nothing about the failure

_OVERFLOW = re.compile(
    r"context[_ ]?(length|window)[_ ]?exceed|exceed(s|ed)?[_ ][\w' ]{0,30}context"
    r"|maximum (context|prompt|model|input) length|(greater|longer) than the [\w' ]{0,20}context|context length of only"
    r"|(prompt|input|request|payload)[_ ](is |entity )?too[_ ](long|large)|reduce the length of the messages"
    r"|(input|prompt) (tokens?|length)\b.{0,60}exceed|exceeded model token limit|range of input length"
    r"|tokens \+ `max_new_tokens` must be"
)
# These mean the same only in a refusal of the request. A server's own failure or a rate limit can use them too.
_OVERFLOW_IF_REFUSED = re.compile(
    r"context[_ ](length|window|size|limit)|too many (input )?tokens|token limit|max_model_len|prompt exceeds|超长"
)
_FILTERED = re.compile(
    r"content[_ ]?(filter|policy|management policy)|data_inspection_failed|invalid_prompt|input was flagged"
    r"|content exists risk"
)
_NO_CREDIT = re.compile(
    r"insufficient[_ ](account )?(credit|balance|funds)|credit[_ ]balance[_ ](is too low|exhausted)|out of credits"
    r"|credits are depleted|used all available credits|billing_(hard_limit|not_active)|spending (cap|limit)"
    r"|budget[_ ](has been )?exceeded|exceededbudget|key limit exceeded|specified api usage limits|arrearage|余额不足"
)
# Google and Alibaba use OpenAI's words for an empty account when they mean a limit by the minute.
_NO_QUOTA = re.compile(r"insufficient_quota|exceeded your current quota")
_RATE_LIMITED = re.compile(r"resource_exhausted|retry in|/rate-limits|#token-limit")
_STATED_PAUSE = re.compile(r'(?:(?:retry|try again) (?:in|after) |"retryDelay": ?")(\d{1,6}(?:\.\d+)?) ?(ms|s)', re.I)


class ModelError(Exception):
    """The model gave no usable reply. The message never holds the key."""

    def __init__(
        self, message: str, status: int | None = None, retry_after_s: float | None = None, said: str = ""
    ) -> None:
        """`said` is the endpoint's own message with its codes. It is only searched, and never shown."""
        super().__init__(message)
        self.status = status
        self.retry_after_s = retry_after_s
        self._said = (said or message).lower()

    def search(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        """Look for a lower-case pattern in what the endpoint said."""
        return re.search(pattern, self._said) if self.status else None

    @property
    def is_out_of_credit(self) -> bool:
        """Whether the account's credit or budget is used up, so that no call can succeed until someone pays."""
        return self.status == 402 or self.says_no_credit

    @property
    def says_no_credit(self) -> bool:
        """Whether the endpoint says so in words, and not by its status alone."""
        return bool(self.search(_NO_CREDIT) or (self.search(_NO_QUOTA) and not self.search(_RATE_LIMITED)))

    @property
    def is_overflow(self) -> bool:
        """Whether the request was too large for the model."""
        if self.status == 429:  # it passes with time, unless this one request is over a whole minute's limit
            return bool(self.search("request too large"))
        is_named = self.search(_OVERFLOW) or (self.status in (400, 422) and self.search(_OVERFLOW_IF_REFUSED))
        return bool(self.status == 413 or is_named) and not self.is_out_of_credit

    @property
    def is_final(self) -> bool:
        """Whether the request was refused for its own size or content, which says nothing against the endpoint."""
        return self.is_overflow or bool(self.status in (400, 403, 422) and self.search(_FILTERED))

    @property
    def is_transient(self) -> bool:
        """Whether the same call may succeed if it is tried again."""
        if self.is_final or self.is_out_of_credit:
            return False
        return self.status is None or self.status >= 500 or self.status in _TRANSIENT_STATUSES


def read_failure(body: str) -> tuple[str, str]:
    """Return the message in an error's body, and that message with the error's codes."""
    try:
        document = parse_json(body, "reply")
    except InputError:
        document = None
    texts = list(_list_texts(document, "message"))
    message = " ".join(dict.fromkeys(text for key, text in texts if key in _MESSAGE_KEYS)) or body
    codes = " ".join(text for key, text in texts if key in _CODE_KEYS)
    return message, f"{message[:_READ_CHARACTERS]} {codes[:_READ_CHARACTERS]}"


def _list_texts(node: Any, key: str) -> Iterator[tuple[str, str]]:
    """Yield each text in an error with its key, however a provider nests it."""
    if isinstance(node, str):
        yield key, node
    elif isinstance(node, list):
        for each in node:
            yield from _list_texts(each, key)
    elif isinstance(node, dict):
        for name, value in node.items():
            if name in (*_MESSAGE_KEYS, *_CODE_KEYS, "metadata"):
                yield from _list_texts(value, name)


def read_retry_after(value: str | None) -> float | None:
    """Return the seconds to wait for a Retry-After header, which holds seconds or a date, or None if it has neither."""
    with suppress(TypeError, ValueError):
        return max(0.0, float(value or ""))
    with suppress(TypeError, ValueError):
        return max(0.0, parsedate_to_datetime(value or "").timestamp() - time.time())
    return None


def read_pause(headers: Mapping[str, str], body: str) -> float | None:
    """Return the seconds that an endpoint asks us to wait, in a header or in its message."""
    if (pause_ms := read_retry_after(headers.get("retry-after-ms"))) is not None:
        return pause_ms / 1000
    if (pause_s := read_retry_after(headers.get("retry-after"))) is not None:
        return pause_s
    stated = _STATED_PAUSE.search(body)
    return float(stated[1]) / (1000 if stated[2] == "ms" else 1) if stated else None
