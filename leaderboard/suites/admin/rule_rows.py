"""Shows a task's rules as rows of plain fields, and reads those rows back.

The field's value stays the rules' JSON, which a script may also post whole. A row that was not edited keeps its rule
exactly, since a suite's hash depends on how it is written.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.template.loader import render_to_string
from pydantic import TypeAdapter, ValidationError

from evaluation.core.errors import InputError, explain_invalid
from evaluation.core.rule_schema import MAX_RULES, Rule
from evaluation.core.text import parse_json
from evaluation.llm.messages import as_text

# Each choice is a rule's kind and, unless it is the kind's default, its type.
CHOICES = {
    "url": "Ends at the URL or path",
    "url regex": "Ends at a URL that matches the regular expression",
    "request": "Sends a request to the URL or path",
    "request regex": "Sends a request that matches the regular expression",
    "page_text": "The last page says",
    "page_text regex": "The last page matches the regular expression",
    "answer": "Answers with the text (one accepted answer a line)",
    "answer number": "Answers with the number",
    "answer date": "Answers with the date",
    "answer set": "Answers with the set (one member a line)",
    "answer contains": "The answer contains (one phrase a line)",
    "answer regex": "The answer matches the regular expression",
    "script": "A script in the last page gives a value",
}
_MAIN_KEYS = {"url": "url", "request": "url", "page_text": "text", "answer": "value", "script": "script"}
_BOUNDS = ("at_least", "at_most")
_CELLS = ("choice", "main", "forbid", "method", "params", "ignore", "equals", *_BOUNDS)
_PARAMETER = re.compile(r"(.+?)(?:\s*(=)|\s+(contains|matches)\s)\s*(.*)")
_TESTS = {"contains": "contains", "matches": "regex"}
_LABELS = {"url": "its URL ", "params": "its parameters ", "ignore": "its ignored URLs ", "method": "its method "}
_RULE = TypeAdapter[Rule](Rule)

Row = dict[str, str]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _split_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _parse(text: str, otherwise: Any) -> Any:
    with suppress(InputError):
        return parse_json(text, "")
    return otherwise


def _write_parameters(params: Any) -> str:
    if not isinstance(params, dict):
        return as_text(params)
    lines = []
    for name, wanted in sorted(params.items()):
        if isinstance(wanted, dict):
            lines += [f"{name} {word} {wanted[key]}" for word, key in _TESTS.items() if key in wanted]
        else:
            lines += [f"{name} = {as_text(each)}" for each in (wanted if isinstance(wanted, list) else [wanted])]
    return "\n".join(lines)


def _read_parameters(text: str) -> Any:
    """Return the parameters, or the text as it is if a line is not one, which validation then refuses."""
    params: dict[str, Any] = {}
    for line in _split_lines(text):
        if not (found := _PARAMETER.fullmatch(line)):
            return text
        name, is_exact, word, value = found.groups()
        if name in params and not (is_exact and not isinstance(params[name], dict)):
            return text
        params[name] = {_TESTS[word]: value} if word else [*_as_list(params[name]), value] if name in params else value
    return params


def write_row(rule: Mapping[str, Any]) -> Row:
    kind = str(rule.get("kind"))
    typed = f"{kind} {rule.get('type')}"
    row = {
        "choice": typed if typed in CHOICES else kind,
        "main": "\n".join(map(as_text, _as_list(rule.get(_MAIN_KEYS.get(kind, ""))))),
        "forbid": "on" if rule.get("forbid") else "",
        "method": ", ".join(map(as_text, _as_list(rule.get("method")))),
        "params": _write_parameters(rule.get("params", {})),
        "ignore": "\n".join(map(as_text, _as_list(rule.get("ignore")))),
        "equals": json.dumps(rule["equals"], ensure_ascii=False, sort_keys=True) if "equals" in rule else "",
        **{name: as_text(rule.get(name, "")) for name in _BOUNDS},
    }
    return {name: _tidy(cell) for name, cell in row.items()}


def _tidy(cell: str) -> str:
    return re.sub("\r\n?", "\n", cell).strip()


def read_row(row: Row) -> dict[str, Any]:
    """Return the rule that a row describes, unchecked. Cells that its kind does not use are ignored."""
    kind, _, rule_type = row["choice"].partition(" ")
    rule: dict[str, Any] = {"kind": kind, "type": rule_type, "forbid": kind != "script" and bool(row["forbid"])}
    if kind in ("url", "request"):
        rule["params"] = _read_parameters(row["params"])
    if kind == "request":
        methods = row["method"].replace(",", " ").split()
        rule |= {"method": methods if methods[1:] else "".join(methods), "ignore": _split_lines(row["ignore"])}
    rule = {key: value for key, value in rule.items() if value}
    if kind == "script":
        rule |= {name: _parse(row[name], row[name]) for name in ("equals", *_BOUNDS) if row[name]}
    values = _split_lines(row["main"])
    is_list = kind == "answer" and (rule_type == "set" or len(values) > 1)
    return rule | {_MAIN_KEYS.get(kind, "value"): values if is_list else row["main"]}


def _dump(rules: list[Any]) -> str:
    return json.dumps(rules, ensure_ascii=False, sort_keys=True) if rules else ""


class RuleRows(forms.Widget):
    use_fieldset = True

    class Media:
        js = [forms.Script("js/rule-rows.js", type="module")]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        if name in data:
            return str(data[name])
        rules = []
        for number in range(2 * MAX_RULES):
            row = {cell: _tidy(data.get(f"{name}-{number}-{cell}", "")) for cell in _CELLS}
            loaded = _parse(data.get(f"{name}-{number}-loaded", ""), None) if row["choice"] else None
            if isinstance(loaded, dict) and write_row(loaded) == row:
                rules.append(loaded)
            elif row["choice"] or (row["main"] and f"{name}-{number}-loaded" not in data):
                rules.append(read_row(row))
        return _dump(rules)

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        rules = [rule for rule in _as_list(_parse(value or "", None)) if isinstance(rule, dict)]
        rows = [write_row(rule) | ({"loaded": json.dumps(rule)} if rule.get("kind") else {}) for rule in rules]
        return render_to_string("admin/_rule_rows.html", {"name": name, "rows": [*rows, {}], "choices": CHOICES})


class RulesField(forms.JSONField):
    widget = RuleRows

    def prepare_value(self, value: Any) -> Any:
        return _dump(value) if isinstance(value, list) else value or ""

    def validate(self, value: Any) -> None:
        if value is not None and not isinstance(value, list):
            raise forms.ValidationError("This should be a list of rules.")
        faults = [
            f"Rule {number} {fault}." for number, rule in enumerate(value or (), 1) for fault in _list_faults(rule)
        ]
        if faults:
            raise forms.ValidationError(faults)


def _list_faults(rule: Any) -> list[str]:
    if not isinstance(rule, dict) or rule.get("kind") not in tuple(_MAIN_KEYS):
        return ["does not say what to check. Choose that, or empty it"]
    if isinstance(rule.get("params"), str):
        return ["needs one parameter a line, as “size = XL”, “q contains lamp” or “id matches ^[0-9]+$”"]
    try:
        _RULE.validate_python(rule)
    except ValidationError as error:
        parts = (((each.field or "").split(".")[1:] or [""], each.message) for each in explain_invalid(error, None))
        return [*dict.fromkeys(_word_fault(path[0], message) for path, message in parts)]
    return []


def _word_fault(key: str, message: str) -> str:
    return f"is not valid: {_LABELS.get(key, f'its {key} '.replace('_', ' '))}{message}" if key else message
