"""Finds rules of one task that cannot all hold. Only sure conflicts are named, so some may be missed."""

from collections.abc import Iterator
from itertools import combinations, permutations, zip_longest
from urllib.parse import quote, urlencode, urljoin

from evaluation.core.evidence import Evidence
from evaluation.core.rule_schema import AnswerRule, PageTextRule, RequestRule, Rule, ScriptRule, UrlRule, ValueTest
from evaluation.core.tasks import Task
from evaluation.core.traffic import Capture, Request, split_url
from evaluation.core.values import contains_phrase
from evaluation.scoring.rules.scorer import check_rule, list_rules
from evaluation.scoring.rules.scripts import accepts
from evaluation.scoring.rules.urls import list_parameters, match_address, match_url, match_values

_ANY = "\N{SECTION SIGN}"  # stands for a segment or a method that no rule names
_SINGLE_ANSWERS = ("text", "number", "date", "set")


def find_conflicts(task: Task) -> Iterator[tuple[Rule, Rule]]:
    """Yield each pair of the task's rules that no attempt can meet together."""
    for pair in combinations(list_rules(task), 2):
        if any(_excludes(first, second, task) for first, second in permutations(pair)):
            yield pair


def _excludes(first: Rule, second: Rule, task: Task) -> bool:
    """Return whether every attempt that meets the first rule breaks the second."""
    match first, second:
        case ScriptRule(), ScriptRule() if first.key == second.key:
            if not first.is_bounded:
                return not accepts(second, first.equals)
            return first.at_least is not None and second.at_most is not None and first.at_least > second.at_most
        case UrlRule(forbid=False), UrlRule(forbid=False):
            return _are_different_pages(first, second, task) or _have_different_parameters(first, second)
        case UrlRule(forbid=False), UrlRule(forbid=True):
            return _is_always_forbidden(first, second, task)
        case RequestRule(forbid=False), RequestRule(forbid=True):
            return _is_always_forbidden(first, second, task)
        case PageTextRule(forbid=False), PageTextRule(forbid=True) if first.type == second.type:
            return first.text == second.text or (first.type == "contains" and contains_phrase(first.text, second.text))
        case AnswerRule(forbid=False), AnswerRule():
            return _are_different_answers(first, second, task)
    return False


def _are_different_pages(first: UrlRule, second: UrlRule, task: Task) -> bool:
    if first.type == "regex":
        return False
    if second.type == "regex":  # It could match a fragment that the first leaves free, but only if it names one.
        is_fixed = "*" not in first.url and "#" not in second.url
        urls = [_locate(first.url, task), _locate(first.url, task).rstrip("/") + "/"]
        return is_fixed and not any(match_url(second, url, task.start_url) for url in urls)
    # If any page is both, then so is the one that takes each segment from the rule that names it.
    ours, theirs = split_url(first.url), split_url(second.url)
    host = next((f"{each.scheme}://{each.netloc}" for each in (ours, theirs) if each.netloc), "")
    fragment = _merge(*(each.fragment.partition("?")[0] for each in (ours, theirs)))
    both = f"{host}{_merge(ours.path, theirs.path)}#{fragment}"
    return not all(match_address(rule.url, _locate(both, task), task.start_url) for rule in (first, second))


def _merge(first: str, second: str) -> str:
    segments = ([each for each in path.removesuffix("**").split("/") if each] for path in (first, second))
    return "/" + "/".join(other if one == "*" else one for one, other in zip_longest(*segments, fillvalue="*"))


def _locate(url: str, task: Task) -> str:
    start = split_url(task.start_url or "")
    return (
        url if split_url(url).netloc else urljoin(f"{start.scheme or 'http'}://{start.netloc.rpartition('@')[2]}", url)
    )


def _have_different_parameters(first: UrlRule, second: UrlRule) -> bool:
    ours, theirs = list_parameters(first), list_parameters(second)
    return any(
        name in theirs and isinstance(values, list) and not match_values(values, theirs[name])
        for name, values in ours.items()
    )


def _is_always_forbidden(required: UrlRule | RequestRule, forbidden: UrlRule | RequestRule, task: Task) -> bool:
    """Try the forbidding rule on the most general attempts that meet the required one."""
    if required.model_copy(update={"forbid": True}) == forbidden:
        return True
    if required.type == "regex":
        return False
    wanted = split_url(_locate(required.url, task))
    paths = {wanted.path.replace("**", rest).replace("*", quote(_ANY)) for rest in ("", "*/*")}
    values = {name: each for name, each in list_parameters(required).items() if not isinstance(each, ValueTest)}
    urls = [wanted._replace(path=path, query=urlencode(values, doseq=True)).geturl() for path in paths]
    methods = (required.methods or [_ANY]) if isinstance(required, RequestRule) else ["GET"]
    attempts = (
        Evidence(final_url=url, capture=Capture(requests=[Request(url=url, method=method)]))
        for url in urls
        for method in methods
    )
    return not any(check_rule(forbidden, task, attempt).passed for attempt in attempts)


def _are_different_answers(first: AnswerRule, second: AnswerRule, task: Task) -> bool:
    """Return whether no value of either rule meets both. An answer may say more, so most types can be combined."""
    if first.type == "regex":
        return first.model_copy(update={"forbid": True}) == second
    if not second.forbid and (first.type != second.type or first.type not in _SINGLE_ANSWERS):
        return False
    answers = [*_list_right_answers(first), *([] if second.forbid else _list_right_answers(second))]
    return not any(
        all(check_rule(rule, task, Evidence(answer=answer)).passed for rule in (first, second)) for answer in answers
    )


def _list_right_answers(rule: AnswerRule) -> list[str]:
    """Return the shortest answers that a rule, other than a regular expression, is meant to accept."""
    return [", ".join(rule.values)] if rule.type in ("set", "contains") else rule.values
