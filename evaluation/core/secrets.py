"""Removes the secrets that one attempt is known to have handled. They are found by value, wherever they occur."""

import base64
import html
import json
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, quote_plus

import re2
from pydantic import BaseModel

from evaluation.core.action_syntax import write_call
from evaluation.core.credentials import is_secret, names_secret
from evaluation.core.redaction import REDACTED, redact, redact_text
from evaluation.core.traffic import Request, read_json_body, split_url

Model = TypeVar("Model", bound=BaseModel)

# A password that may be an ordinary word is removed only as a whole value.
_PLAIN = re2.compile(r"(?s).{1,5}|[a-z]{6,8}")
_USER_FIELD = re2.compile(r"(?i)(?:user|login|name|mail|account)\w*\W*$")
_NAMED_KEY = re2.compile(r"(?i)(?:shift[+ ])?(?:.|space|plus)")
_KEY_ARGUMENT = re2.compile(r"""(\bkey\\*["']?\s*[:=]\s*\\*["'])(.{1,12}?)(\\*["']\s*[,)}])""")
_SHORTEST_GUESSED = 8  # for values that are only thought to be secret, from their names
_SHORTEST_RANDOM = 12
_RANDOM = re2.compile(r"(?i)[a-z].*[0-9]|[0-9].*[a-z]|secret|token")
_PAGE_ENCODINGS = ("utf-8", "cp1252", "cp1251", "gbk", "big5", "shift_jis", "euc_kr")
_LONGEST = 2000
_MOST_GUESSED = 200
_OUR_OWN_FIELDS = {"name", "kind", "file", "label", "role", "method", "resource_type", "screenshot_timing", "sha256"}
_OUR_OWN_FIELDS |= {"charset", "level"}


class SecretScrubber:
    def __init__(self, known: Iterable[str] = (), spared: str = "") -> None:
        """Start with the `known` secrets.

        Nothing in `spared`, such as a part of the start page's URL, is guessed to be secret.
        """
        self._spared = spared
        self._values: set[str] = set()
        self._keys: set[str] = set()
        self._guesses = 0
        self._patterns: tuple[Any, Any] | None = None
        for value in known:
            self.learn(value)

    def learn(self, value: str) -> None:
        if value.strip() and value not in self._values and value != REDACTED:
            self._values.add(value[:_LONGEST])
            self._patterns = None

    def learn_key(self, key: str) -> None:
        """Learn a key that was pressed in a secret field.

        A single character is removed only where it is a call's `key`.
        """
        self._keys.add(key)
        if len(key) > 1 and not _NAMED_KEY.fullmatch(key):
            self.learn(key)

    def _guess(self, value: str) -> None:
        # A word or a URL under a name such as "session" is more likely evidence than a credential.
        plausible = len(value) >= _SHORTEST_GUESSED and not value.isalpha() and " " not in value and "://" not in value
        if plausible and value not in self._values and self._guesses < _MOST_GUESSED and value not in self._spared:
            self._guesses += 1
            self.learn(value)

    def learn_random(self, values: Iterable[str]) -> None:
        """Learn the values that look random. This is for cookies and a site's own headers, whose names say nothing."""
        for value in values:
            if len(value) >= _SHORTEST_RANDOM and _RANDOM.search(value) and self._guesses < _MOST_GUESSED // 2:
                self._guess(value)

    def learn_named(self, pairs: Iterable[tuple[str, str]]) -> None:
        for name, value in pairs:
            if names_secret(name):
                self._guess(value.removeprefix("Bearer ").removeprefix("Basic "))

    def learn_cookies(self, cookies: Iterable[Mapping[str, Any]]) -> None:
        for cookie in cookies:
            if cookie.get("httpOnly") or names_secret(cookie.get("name")):
                self._guess(cookie.get("value", ""))
            self.learn_random([cookie.get("value", "")])

    def learn_from(self, request: Request) -> None:
        """Learn the credentials among a request's parameters and the fields of its JSON reply and messages."""
        pairs = [(name, value) for name, values in request.read_parameters().items() for value in values]
        pairs += parse_qsl(split_url(request.url).fragment)
        for text in (request.response_body, *(message.text for message in request.messages)):
            if isinstance(reply := read_json_body(text), dict):
                pairs += [(name, value) for name, value in reply.items() if isinstance(value, str)]
        self.learn_named(pair for pair in pairs if is_secret(*pair))

    def clean(self, model: Model) -> Model:
        return redact(self.scrub(model))

    def scrub(self, model: Model) -> Model:
        """Return the model without the secrets that are known by value. No pattern is applied."""
        return self._scrub(model) if self._values or self._keys else model

    def scrub_text(self, text: str) -> str:
        """Remove the known secrets from a text.

        Call this before the text is shortened, since a secret that is cut in two is no longer found.
        """
        return str(self._scrub(text)) if self._values else text

    def scrub_bytes(self, content: bytes) -> bytes:
        """Remove the known secrets from a file. Short ones stay, since a file may hold their bytes by chance."""
        spellings = {spelling for value in self._values if not _PLAIN.fullmatch(value) for spelling in _spell(value)}
        for spelling in sorted(spellings, key=len, reverse=True):
            for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
                content = content.replace(spelling.encode(encoding), REDACTED.encode(encoding))
        return content

    def clean_text(self, text: str) -> str:
        return redact_text(self.scrub_text(text))

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, BaseModel):
            return value.model_copy(
                update={key: self._scrub(part) for key, part in value if key not in _OUR_OWN_FIELDS}
            )
        if isinstance(value, list):
            return [self._scrub(item) for item in value]
        if isinstance(value, dict):
            is_pressed = isinstance(value.get("key"), str) and value["key"] in self._keys
            value = value | {"key": REDACTED} if is_pressed else value
            return {self._scrub(key): self._scrub(item) for key, item in value.items()}
        if not isinstance(value, str) or isinstance(value, Enum):
            return value
        anywhere, whole = self._patterns = self._patterns or self._compile()
        value = anywhere.sub(REDACTED, value) if anywhere else value
        value = _KEY_ARGUMENT.sub(self._blank_if_pressed, value) if self._keys else value
        return whole.sub(_blank_unless_user, value) if whole else value

    def _blank_if_pressed(self, found: Any) -> str:
        is_pressed = any(found[2] in _spell(key) for key in self._keys)
        return f"{found[1]}{REDACTED}{found[3]}" if is_pressed else str(found[0])

    def _compile(self) -> tuple[Any, Any]:
        def join(values: Iterable[str]) -> str:
            spellings = {spelling for value in values for spelling in _spell(value)}
            return "|".join(re2.escape(spelling) for spelling in sorted(spellings, key=len, reverse=True))

        options = re2.Options()
        options.max_mem = 256 * 2**20
        long = join(value for value in self._values if not _PLAIN.fullmatch(value))
        short = join(value for value in self._values if _PLAIN.fullmatch(value))
        whole = rf"""((?:\w{{1,20}}\\?"?: ?\\?|\w{{1,20}})?[="'])(?:{short})([&"'\\\s]|$)"""
        return re2.compile(long, options) if long else None, re2.compile(whole, options) if short else None


def _blank_unless_user(found: Any) -> str:
    """Redact a match unless it is a user name. If admin is both name and password, the name is still evidence."""
    return str(found[0]) if _USER_FIELD.search(found[1]) else f"{found[1]}{REDACTED}{found[2]}"


def _spell(value: str) -> set[str]:
    """Return the spellings of a value in URLs, forms, JSON, HTML, Base64 and a model's calls."""
    in_json = [json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]]
    in_call = write_call("", {"": value}).removeprefix("(='").removesuffix("')")
    in_forms = [quote_plus(value, "*", code, "xmlcharrefreplace").replace("~", "%7E") for code in _PAGE_ENCODINGS]
    in_html = [html.escape(value), html.escape(value).replace("&#x27;", "&#39;").replace("&quot;", "&#34;")]
    in_url = [quote(value, safe=safe) for safe in ("", "!*'()", "!*()", "!$&()*+,/:;=?@[]")]
    in_url += [quote(text, safe="!*'()") for text in in_json]
    in_base64 = base64.b64encode(value.encode()).decode().rstrip("=") if len(value) >= 8 else value
    return {
        value,
        in_base64,
        in_call,
        *in_forms,
        *in_html,
        *in_url,
        *in_json,
        *(json.dumps(text)[1:-1] for text in in_json),
    }
