"""Reads a judge's reply. A verdict is a whole value in a known place, never a word found somewhere in the text."""

import json
import re
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ValidationError

from evaluation.core.errors import explain_invalid
from evaluation.core.text import fix_strings
from evaluation.llm.thinking import split_thinking
from evaluation.scoring.judges.methods import Shape

_WORDS = {
    **dict.fromkeys(("success", "successful", "pass", "passed"), "success"),
    **dict.fromkeys(("failure", "fail", "failed", "not success", "not successful", "unsuccessful"), "failure"),
    "unknown": "unknown",
}
_VERDICT_LINE = re.compile(r"(?:final )?(?:verdict|status|result)[*\s]*:(.*)")
_DENIAL = re.compile(r"\b(?:NOT SUCCESS|UNSUCCESSFUL|FAILURE|FAILED)")
_LINE_END = re.compile(r"[ \t`.]*(?:[\r\n{]|$)")
# These are the placeholders in the prompts' example replies. A weak model repeats them, with a pass.
_BLANK = re.compile(r'"(?:two or three sentences|one requirement|one condition|what it shows)"')
_MOST_TRIES = 200  # This limits the braces at which parsing is tried, so that a reply full of them stays quick.


class UnreadableError(Exception):
    """The reply decides nothing."""


def _read_word(word: Any) -> Any:
    return _WORDS.get(str(word).strip(" \t*_`\"'.").lower().replace("_", " "), word)


Word = Annotated[Literal["success", "failure", "unknown"], BeforeValidator(_read_word)]


def read_reply(text: str, shape: type[Shape], shown: str = "") -> Shape:
    """Return the reply's one JSON object of this shape, after any thinking. `shown` is the evidence that it judges.

    A shape with a `verdict` can also be a line that states only that.
    """
    text = split_thinking(text, shown)[1]
    if not text.strip():
        raise UnreadableError("The judge's reply was empty.")
    objects, prose = _split(text)
    found = []
    problem = "it holds no JSON object of its own"
    for document in objects:
        try:
            found.append(shape.model_validate(fix_strings(document)))
        except ValidationError as error:
            problem = str(explain_invalid(error, None)[0])
    lines = (_VERDICT_LINE.fullmatch(line.strip(" \t*#")) for line in prose.lower().splitlines())
    stated = {_read_word(line[1]) for line in lines if line} | ({_read_word(text.strip())} & set(_WORDS))
    verdicts = stated | {getattr(reply, "verdict", reply.model_dump_json()) for reply in found}
    # A word in prose never decides. But beside a pass, one that denies it leaves the matter open.
    if len(verdicts) > 1 or 0 < len(found) < len(objects) or ("success" in verdicts and _DENIAL.search(prose)):
        raise UnreadableError("The judge gave more than one verdict.")
    if stated and not objects and "verdict" in shape.model_fields:
        with suppress(ValidationError):
            return shape.model_validate({"reasoning": text.strip(), "verdict": stated.pop()})
    if not found:
        raise UnreadableError(f"The judge's reply could not be read: {problem}.")
    if _BLANK.search(found[-1].model_dump_json()):
        raise UnreadableError("The judge copied the example reply.")
    return found[-1]


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if any(document[key] != value for key, value in pairs):
        raise UnreadableError("The judge gave more than one verdict.")
    return document


def _split(text: str) -> tuple[list[Any], str]:
    """Return the JSON objects in a text, and the rest of the text.

    An object in mid-sentence is left out, since it is a quotation, perhaps of the agent.
    """
    decoder = json.JSONDecoder(object_pairs_hook=_refuse_repeats, strict=False)
    objects = []
    prose = []
    place = 0
    for _ in range(_MOST_TRIES):
        if (start := text.find("{", place)) < 0:
            break
        prose.append(text[place:start])
        try:
            document, place = decoder.raw_decode(text, start)
            if _LINE_END.match(text, place):
                objects.append(document)
        except (ValueError, RecursionError):
            if text[start + 1 : start + 200].lstrip().startswith('"'):  # what lies inside broken JSON is no reply
                raise UnreadableError("The judge's reply is broken or cut-off JSON.") from None
            place = start + 1
    return objects, "".join([*prose, text[place:]])


def describe_shape(shape: type[BaseModel]) -> dict[str, Any]:
    """Return a reply class as a `response_format`. Strict mode wants every field required, and no others."""

    def tighten(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "properties" in node:
            fields = {name: tighten(field) for name, field in node["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        if "$ref" in node:
            return tighten(definitions[node["$ref"].rpartition("/")[2]])
        return {key: tighten(node[key]) for key in ("type", "items", "enum", "minItems") if key in node}

    schema = shape.model_json_schema()
    definitions = schema.get("$defs", {})
    return {"type": "json_schema", "json_schema": {"name": shape.__name__, "strict": True, "schema": tighten(schema)}}
