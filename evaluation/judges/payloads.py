"""Stripping the noise from a request's data."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from evaluation.files.text import parse_json
from evaluation.problems import InputError

_NOISE = {"browser", "userAgent", "sec-ch-ua", "sec-ch-ua-platform", "cookie", "identities", "appState", "session"}
_NOISE |= {"eventUuid", "interaction", "experiments", "deviceAndBrowser", "token"}
# Upstream drops these too, though a site may well put what the user chose under them.
_UPSTREAM_NOISE = _NOISE | {"application", "device", "source", "content", "event", "events"}

_OPERATION = re.compile(
    r"\s*(?:(?:query|mutation|subscription)\b\s*(\w+)?\s*(?:\(([^{]{0,5000})\))?\s*)?\{\s*(?:\w+\s*:\s*)?([A-Za-z_]\w*)"
)
_VARIABLE = re.compile(r"\$(\w+)\s*:\s*([\w\[\]!]+)")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_HEX = re.compile(r"(?:[0-9A-Fa-f]{2})++")
_BINARY_FROM = 500
_LONGEST_STRING = 2000
_DEEPEST = 60


@dataclass(frozen=True)
class Cleaner:
    upstream: bool

    def clean(self, value: Any, depth: int = 0) -> Any:
        if depth > _DEEPEST:
            return "…"
        if isinstance(value, dict):
            noise = _UPSTREAM_NOISE if self.upstream else _NOISE
            pairs = ((key, item) for key, item in value.items() if key not in noise and not self._is_empty(item))
            cleaned = {key: self._clean_field(key, item, depth + 1) for key, item in pairs}
            return {key: item for key, item in cleaned.items() if item != {}}
        if isinstance(value, list):
            return [self.clean(item, depth + 1) for item in value]
        return self._clean_text(value, depth) if isinstance(value, str) else value

    def _is_empty(self, value: Any) -> bool:
        return not value and (self.upstream or not isinstance(value, int | float))

    def _clean_field(self, key: str, value: Any, depth: int) -> Any:
        if key in ("query", "graphql"):
            operation = self._read_operation(value) if isinstance(value, str) else None
            if operation or self.upstream:
                return operation
        return self.clean(value, depth)

    def _read_operation(self, text: str) -> dict[str, Any] | None:
        found = _OPERATION.match(text)
        if found is None:
            return None
        parameters = [
            {"param_name": name, "param_type": kind.rstrip("!"), "is_required": kind[-1] == "!" and not self.upstream}
            for name, kind in _VARIABLE.findall(found[2] or "")
        ]
        operation = {"operation_name": found[1], "query_target": found[3], "parameters": parameters}
        # With no variables, what was asked for is written in the query itself.
        return operation if self.upstream or parameters else operation | {"text": " ".join(text.split())[:_BINARY_FROM]}

    def _clean_text(self, text: str, depth: int) -> Any:
        if text.startswith("http"):
            text = unquote(text)
        elif text.lstrip()[:1] in (tuple('{["-0123456789tfn') if self.upstream else ("{", "[")):
            try:
                return self.clean(parse_json(text, "value"), depth + 1)
            except InputError:
                pass
        if len(text) >= _BINARY_FROM and _BASE64.fullmatch(text):
            return "base64 data"
        if len(text) >= _BINARY_FROM and _HEX.fullmatch(text):
            return "hex data"
        return text if self.upstream or len(text) <= _LONGEST_STRING else f"{text[:_LONGEST_STRING]}…"
