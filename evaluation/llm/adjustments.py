"""Changes a request that an endpoint has refused for its form, so that it can be sent again.

There is no list of models and what each takes, since it would always be out of date. The refusal says what to change.
"""

from dataclasses import dataclass, replace
from typing import Any

from evaluation.llm.errors import ModelError

_LIMITS = ("max_tokens", "max_completion_tokens")
_LIMIT_NAMED = r"max_?(completion_?|output_?|new_?)?tokens"
_TOO_LARGE = r"too large|at most|less than|greater than|range|maximum|exceed|[<>]"
_UNKNOWN = r"unsupported|not support|unknown|unrecognized|unexpected|extra|not (permitted|allowed)|remove"
# A request means the same without these. If a refusal names several, the first goes.
_OPTIONAL = {
    "top_p": r"top[_ -]?p\b",
    "top_k": r"top[_ -]?k\b",
    "frequency_penalty": r"frequency_?penalty|penalty is not enabled",
    "presence_penalty": r"presence_?penalty|penalty is not enabled",
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "stop": r"""["'`]stop["'`]|argument.{0,30}\bstop\b""",
    "reasoning_effort": r"reasoning[_. ]?effort",
    "service_tier": r"service_tier",
    "parallel_tool_calls": r"parallel_tool_calls",
    "response_format": r"response_format|json_schema",
}
_STANDARD_FIELDS = ("role", "content", "name", "tool_calls")
_NO_SYSTEM_ROLE = r"system (role|messages?) (is |are )?not supported|not support 'system'|developer instruction is not"
_ROLE_ORDER = r"roles must alternate|unexpected role 'user' after|successive user or assistant"
_REFUSALS = (400, 422, 501)


@dataclass(frozen=True)
class Adjustments:
    """Holds the changes that make requests acceptable to one endpoint."""

    options: frozenset[str] = frozenset()  # left out
    fields: frozenset[str] = frozenset()  # left out of the model's earlier turns
    limit_name: str | None = None  # what the endpoint calls the limit on a reply's tokens
    too_large: int | None = None  # a limit of this size or more is left out, since the endpoint's own is lower
    has_system_role: bool = True
    alternates: bool = False  # the user and the model must take turns
    is_crowded: bool = False  # this one prompt leaves less room than its limit asks

    def apply(self, messages: list[Any], options: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Return the messages and options to send."""
        sent: dict[str, Any] = {}
        for name, value in options.items():
            if name not in _LIMITS:
                sent |= {} if name in self.options else {name: value}
            elif not self.is_crowded and not (self.too_large and isinstance(value, int) and value >= self.too_large):
                sent[self.limit_name or name] = value
        if not all(isinstance(message, dict) for message in messages):
            return messages, sent
        messages = [{key: value for key, value in each.items() if key not in self.fields} for each in messages]
        if not self.has_system_role:
            messages = [each | {"role": "user"} if each.get("role") == "system" else each for each in messages]
        return _alternate(messages) if self.alternates else messages, sent

    def answer(self, error: ModelError, messages: list[Any], sent: dict[str, Any]) -> "Adjustments | None":
        """Return these adjustments with one more, which may overcome the refusal of what was sent, or else None."""
        if error.is_out_of_credit:
            return None
        if self.has_system_role and error.search(_NO_SYSTEM_ROLE):  # a chat template's refusal can have any status
            return replace(self, has_system_role=False, alternates=True)
        if not self.alternates and error.search(_ROLE_ORDER):
            return replace(self, alternates=True)
        if adjusted := self._adjust_limit(error, sent):
            return adjusted
        if error.status not in _REFUSALS or error.is_final:
            return None
        if name := next((name for name, words in _OPTIONAL.items() if name in sent and error.search(words)), None):
            return replace(self, options=self.options | {name})
        turns = (each for each in messages if isinstance(each, dict) and each.get("role") == "assistant")
        own_fields = {key for turn in turns for key in turn if key not in _STANDARD_FIELDS and key.isidentifier()}
        if (named := {key for key in own_fields if error.search(rf"\b{key}\b")}) and error.search(_UNKNOWN):
            return replace(self, fields=self.fields | named)
        # Servers refuse a schema in too many ways to list.
        return replace(self, options=self.options | {"response_format"}) if "response_format" in sent else None

    def _adjust_limit(self, error: ModelError, sent: dict[str, Any]) -> "Adjustments | None":
        name = next((name for name in _LIMITS if isinstance(sent.get(name), int) and sent[name] > 0), None)
        if name is None:
            return None
        if error.is_overflow:
            context = error.search(r"(?:context length (?:is|of) |max_model_len=)(\d{1,9})")
            never_fits = context and int(context[1]) <= sent[name]
            return replace(self, too_large=sent[name]) if never_fits else replace(self, is_crowded=True)
        if error.status not in _REFUSALS or not error.search(_LIMIT_NAMED):
            return None
        if error.search(_TOO_LARGE):
            return replace(self, too_large=sent[name])
        if self.limit_name is None and error.search(_UNKNOWN):
            return replace(self, limit_name=next(other for other in _LIMITS if other != name))
        return None

    def keep(self, proven: "Adjustments") -> "Adjustments":
        """Return these adjustments together with those of a call that succeeded, for all later calls."""
        return Adjustments(
            self.options | proven.options,
            self.fields | proven.fields,
            proven.limit_name or self.limit_name,
            min(filter(None, (self.too_large, proven.too_large)), default=None),
            self.has_system_role and proven.has_system_role,
            self.alternates or proven.alternates,
        )

    def list_warnings(self) -> list[str]:
        """Return a sentence on the options that were left out, since results may differ without them."""
        names = ", ".join(sorted(self.options))
        return [f"The endpoint refused {names}, so the model's own default was used"] if names else []


def _alternate(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join neighbouring messages of one role, and give the model a turn between a tool's result and the user."""
    joined: list[dict[str, Any]] = []
    for message in messages:
        roles = (joined[-1].get("role") if joined else None, message.get("role"))
        if roles in (("user", "user"), ("assistant", "assistant")) and not joined[-1].get("tool_calls"):
            joined[-1] = message | {"content": _join(joined[-1].get("content"), message.get("content"))}
        elif roles == ("tool", "user"):
            joined += [{"role": "assistant", "content": "Noted."}, message]
        else:
            joined.append(message)
    return joined


def _join(*contents: Any) -> Any:
    given = [content for content in contents if content]
    if all(isinstance(content, str) for content in given):
        return "\n\n".join(given)
    return [part for each in given for part in (each if isinstance(each, list) else [{"type": "text", "text": each}])]
