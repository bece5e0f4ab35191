"""Turns a response into a call, and calls into evidence."""

import codecs
from typing import Any

from evaluation.core.errors import InputError
from evaluation.core.evidence import Evidence
from evaluation.core.limits import MAX_RESPONSE_CHARACTERS
from evaluation.core.text import fix_strings
from evaluation.core.traffic import read_json_body
from evaluation.kinds.fetch import FETCH_KIND, Call, Retrieval

_EMPTY_SUCCESS = {"success": True, "result": ""}


def decode_response(content: bytes) -> str:
    """Decode a response as UTF-8, replacing invalid bytes, since garbled text is something to score.

    A byte order mark that an editor added is honoured.
    """
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return str(fix_strings(content.decode("utf-16" if is_wide else "utf-8-sig", "replace")))


def make_call(file: str, text: str, **facts: Any) -> Call:
    """Return a call with this response.

    Some clients report an empty page as a failure. It counts as a success here, as it does upstream.
    """
    if len(text) > MAX_RESPONSE_CHARACTERS:
        raise InputError(f"is over the limit of {MAX_RESPONSE_CHARACTERS:,} characters a response", file=file)
    if not facts["ok"] and facts["status_code"] == 200 and read_json_body(text) == _EMPTY_SUCCESS:
        text = ""
        facts = facts | {"ok": True}
    return Call(text=text, **facts)


def make_evidence(retrieval: Retrieval) -> Evidence:
    retrieval = retrieval.redacted()
    last = retrieval.last
    return Evidence(
        payloads={FETCH_KIND.name: retrieval}, crash=None if last.ok else last.gist, duration_s=last.duration_s
    )
