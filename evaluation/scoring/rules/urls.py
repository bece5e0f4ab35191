"""Decides whether a URL, and the parameters sent to it, are those that a rule names."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import SplitResult, unquote

from evaluation.core.redaction import REDACTED
from evaluation.core.rule_schema import RequestRule, UrlRule
from evaluation.core.traffic import Request, split_url
from evaluation.core.values import read_value
from evaluation.scoring.undecided import could_hide


def match_url(rule: UrlRule | RequestRule, url: str, start_url: str | None, *, or_hidden: bool = False) -> bool:
    """Return whether the URL has the rule's host and path. With `or_hidden`, a redacted segment matches if it could.

    A rule's path is on the task's own site or its subdomains. Segments match whole: `*` is any one, `**` the rest.
    """
    wanted, found = split_url(rule.url), split_url(url)
    site, host = _site(wanted if wanted.netloc else split_url(start_url or "")), _site(found)
    if site and host != site and (wanted.netloc or not host.endswith(f".{site}")):
        return False
    paths = [(wanted.path, found.path)]
    if wanted.fragment:
        paths.append((wanted.fragment.partition("?")[0], found.fragment.partition("?")[0]))
    return all(_match_path(pattern, path, or_hidden) for pattern, path in paths)


def read_query(url: str) -> dict[str, list[str]]:
    """Return a URL's query parameters, including those that single-page apps keep after the #."""
    parts = split_url(url)
    return Request(url=f"?{parts.query}&{parts.fragment.partition('?')[2]}".replace("#", "%23")).read_parameters()


class Mismatch(NamedTuple):
    """Says how a URL or a request differs from a rule."""

    text: str
    is_undecided: bool = False  # it may differ only because of redaction


def list_parameters(rule: UrlRule | RequestRule) -> dict[str, list[str]]:
    """Return the values that the rule asks for, from its URL's query and its `params`."""
    named = {name: value if isinstance(value, list) else [value] for name, value in rule.params.items()}
    return read_query(rule.url) | named


def list_mismatches(rule: UrlRule | RequestRule, sent: Mapping[str, list[str]]) -> list[Mismatch]:
    """Return a mismatch for each of the rule's parameters that was sent otherwise. Other parameters are free."""
    mismatches = []
    for name, wanted in list_parameters(rule).items():
        given = sent.get(name, [])
        if {*map(read_value, given)} != {*map(read_value, wanted)}:
            text = f"{name} was {', '.join(given) or 'empty'}" if given else f"{name} was not sent"
            mismatches.append(Mismatch(text, _could_have_sent(given, wanted)))
    return mismatches


def _could_have_sent(given: list[str], wanted: list[str]) -> bool:
    """Return whether the given values could have been the wanted ones before some of them were redacted."""
    hidden = [value for value in given if REDACTED in value]
    visible = {read_value(value) for value in given if REDACTED not in value}
    absent = [value for value in wanted if read_value(value) not in visible]
    return (
        visible <= {*map(read_value, wanted)}
        and len(absent) <= len(hidden)
        and all(any(could_hide(value, each) for each in wanted) for value in hidden)
    )


def _site(parts: SplitResult) -> str:
    default_port = ":443" if parts.scheme == "https" else ":80"
    return parts.netloc.rpartition("@")[2].lower().removeprefix("www.").removesuffix(default_port)


def _match_path(pattern: str, path: str, or_hidden: bool) -> bool:
    wanted, found = (
        [unquote(segment.partition(";")[0]) for segment in text.split("/") if segment] for text in (pattern, path)
    )
    if wanted[-1:] == ["**"]:
        wanted, found = wanted[:-1], found[: len(wanted) - 1]
    return len(wanted) == len(found) and all(
        one in ("*", other) or (or_hidden and could_hide(other, one)) for one, other in zip(wanted, found, strict=True)
    )
