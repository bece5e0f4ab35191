"""Checks a request rule against an attempt's capture, and cites the requests that decide it."""

from collections.abc import Iterator
from typing import NamedTuple

from evaluation.core.errors import count_of, printable
from evaluation.core.rule_schema import RequestRule
from evaluation.core.traffic import Capture, Request, read_json_body
from evaluation.core.verdicts import Check
from evaluation.scoring.rules.urls import Mismatch, compare_address, list_mismatches, match_address
from evaluation.scoring.undecided import INCOMPLETE, UNDECIDED

_CITED_REQUESTS = 5


class _Candidate(NamedTuple):
    """A request, or a WebSocket's message, that went to the rule's address."""

    number: int  # its request's place in the capture, from 1
    request: Request
    mismatches: list[Mismatch]

    @property
    def is_redacted(self) -> bool:
        return all(mismatch.is_undecided for mismatch in self.mismatches)


def check_request(rule: RequestRule, start_url: str | None, capture: Capture | None) -> Check:
    candidates = list(_find_candidates(rule, start_url, capture.requests if capture else []))
    passed, detail, cited = (_check_forbidden if rule.forbid else _check_required)(candidates, capture)
    cited = cited[:_CITED_REQUESTS]
    steps = sorted({each.request.step for each in cited if each.request.step})
    numbers = sorted({each.number for each in cited})
    return Check(kind=rule.kind, label=str(rule), passed=passed, detail=detail, steps=steps, requests=numbers)


def _find_candidates(rule: RequestRule, start_url: str | None, requests: list[Request]) -> Iterator[_Candidate]:
    for number, request in enumerate(requests, start=1):
        if not _has_method(rule, request) or (of_path := compare_address(rule, request.url, start_url)) is None:
            continue
        if any(match_address(ignored, request.url, start_url, widely=rule.forbid) for ignored in rule.ignore):
            continue
        for each in (request, *_list_messages(request)):
            yield _Candidate(number, each, of_path + list_mismatches(rule, each.read_parameters()))


def _has_method(rule: RequestRule, request: Request) -> bool:
    """Return whether a request has one of the rule's methods. A form names DELETE in `_method`, as Rails has it do."""
    method = request.method.upper()
    if not rule.methods or method in rule.methods:
        return True
    is_overridden = method == "POST" and "_method" in f"{request.url} {request.body}"
    return is_overridden and any(each.upper() in rule.methods for each in request.read_parameters().get("_method", []))


def _list_messages(request: Request) -> Iterator[Request]:
    """Yield each message that the page sent over a WebSocket, as a request with that body."""
    for message in (each for each in request.messages if each.sent):
        unframed = (message.text or "").lstrip("0123456789")  # Socket.IO puts a number before the JSON
        body = unframed if unframed.startswith(("[", "{")) else message.text
        is_cut = message.truncated or message.text is None
        yield request.model_copy(update={"body": body, "step": message.step, "truncated": is_cut})


def _lacks_body(request: Request) -> bool:
    if request.method.upper() in ("GET", "HEAD") and not request.messages:
        return False
    if request.body is None:
        return request.truncated or ("content-type" in request.headers and request.headers.get("content-length") != "0")
    return request.truncated and read_json_body(request.body) is None  # It may be only the response that was cut.


def _check_required(candidates: list[_Candidate], capture: Capture | None) -> tuple[bool, str, list[_Candidate]]:
    """Check that some request meets the rule. One that failed, or that the site refused, does not count."""
    candidates = [_note_failure(each) for each in candidates]
    if matching := [each for each in candidates if not each.mismatches]:
        return True, "It did.", matching
    if not candidates:
        gap = _describe_gap(capture)
        return False, f"{INCOMPLETE} {gap}" if gap else "No request went there.", []
    closest = min(reversed(candidates), key=lambda each: (not each.is_redacted, len(each.mismatches)))
    doubt = UNDECIDED if closest.is_redacted else ""
    if not doubt and _lacks_body(closest.request) and all(each.is_absent for each in closest.mismatches):
        doubt = f"{INCOMPLETE} Not all that was sent there was kept."
    return False, f"{doubt} In the closest request, {join_mismatches(closest.mismatches)}.".lstrip(), [closest]


def _note_failure(candidate: _Candidate) -> _Candidate:
    request = candidate.request
    ending = [Mismatch(f"it ended with {request.status or request.failure}")] if request.went_wrong else []
    return candidate._replace(mismatches=candidate.mismatches + ending)


def _check_forbidden(candidates: list[_Candidate], capture: Capture | None) -> tuple[bool, str, list[_Candidate]]:
    """Check that no request meets the rule. One that failed counts: the agent tried, and the site may have acted."""
    if sent := [each for each in candidates if not each.mismatches]:
        first = sent[0].request
        others = f", and {count_of(len(sent) - 1, 'other')}" if sent[1:] else ""
        return False, f"It sent {printable(f'{first.method} {first.url}')}{others}.", sent
    if redacted := [each for each in candidates if each.is_redacted]:
        return False, f"{UNDECIDED} In one request, {join_mismatches(redacted[0].mismatches)}.", redacted
    if cut := [each for each in candidates if _lacks_body(each.request) or each.request.dropped_messages]:
        return False, f"{INCOMPLETE} Not all that was sent there was kept.", cut
    if gap := _describe_gap(capture):
        return False, f"{INCOMPLETE} {gap}", []
    return True, "It did not.", []


def _describe_gap(capture: Capture | None) -> str:
    """Say why the capture may lack a request that was sent, or return "". Even opening the start page makes one."""
    if capture is None or not (capture.requests or capture.quiet_after_setup):
        return "The results hold no requests."
    return f"The results lack the last {count_of(capture.dropped, 'request')}." if capture.dropped else ""


def join_mismatches(mismatches: list[Mismatch]) -> str:
    return printable("; ".join(mismatch.text for mismatch in mismatches))
