"""Whether an address, and the parameters sent to it, are those that a rule names."""

from collections.abc import Mapping
from urllib.parse import SplitResult, unquote

from evaluation.core.rule_schema import RequestRule, UrlRule
from evaluation.core.traffic import Request, split_url
from evaluation.core.values import read_value


def match_address(rule: UrlRule | RequestRule, url: str, start_url: str | None) -> bool:
    """A path is on the task's own site or its subdomains. Segments match whole: `*` is any one, `**` the rest."""
    wanted, found = split_url(rule.url), split_url(url)
    site, host = _site(wanted if wanted.netloc else split_url(start_url or "")), _site(found)
    if site and host != site and (wanted.netloc or not host.endswith(f".{site}")):
        return False
    if wanted.fragment and not _match_path(wanted.fragment.partition("?")[0], found.fragment.partition("?")[0]):
        return False
    return _match_path(wanted.path, found.path)


def read_query(url: str) -> dict[str, list[str]]:
    """Single-page apps keep theirs after the #."""
    parts = split_url(url)
    return Request(url=f"?{parts.query}&{parts.fragment.partition('?')[2]}".replace("#", "%23")).read_parameters()


def list_mismatches(rule: UrlRule | RequestRule, sent: Mapping[str, list[str]]) -> list[str]:
    """Parameters that the rule does not name are free."""
    wanted = read_query(rule.url) | rule.params
    mismatches = []
    for name, value in wanted.items():
        given = sent.get(name, [])
        if {*map(read_value, given)} != {*map(read_value, value if isinstance(value, list) else [value])}:
            mismatches.append(f"{name} was {', '.join(given) or 'empty'}" if given else f"{name} was not sent")
    return mismatches


def _site(parts: SplitResult) -> str:
    default_port = ":443" if parts.scheme == "https" else ":80"
    return parts.netloc.rpartition("@")[2].lower().removeprefix("www.").removesuffix(default_port)


def _match_path(pattern: str, path: str) -> bool:
    wanted, found = (
        [unquote(segment.partition(";")[0]) for segment in text.split("/") if segment] for text in (pattern, path)
    )
    if wanted[-1:] == ["**"]:
        wanted, found = wanted[:-1], found[: len(wanted) - 1]
    return len(wanted) == len(found) and all(one in ("*", other) for one, other in zip(wanted, found, strict=True))
