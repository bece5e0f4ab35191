"""A board, named so that a reader of a paper can find the same ranking."""

import re
from dataclasses import dataclass
from datetime import date

from leaderboard.models import SuiteVersion

_TEX_WORDS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX_WORDS |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"}  # BibTeX counts escaped braces too


@dataclass(frozen=True)
class Citation:
    text: str
    bibtex: str


def _escape(text: str) -> str:
    return re.sub(r"[\\~^{}&%$#_]", lambda found: _TEX_WORDS.get(found[0], f"\\{found[0]}"), " ".join(text.split()))


def cite_board(version: SuiteVersion, url: str, today: date) -> Citation:
    title = f"{version.suite.name} leaderboard, version {version.number}"
    note = (
        f"Tasks {version.content_hash[:12]}. Scorer: {version.scorer} ({version.scorer.digest[:12]}). Read on {today}"
    )
    fields = {
        "title": f"{{{_escape(title)}}}",
        "howpublished": "Webbench",
        "year": str((version.published_at or today).year),
        "url": url,
        "note": _escape(note),
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return Citation(f"{title}. Webbench. {note}. {url}", f"@misc{{{version.suite.slug}-v{version.number},\n{lines}}}")
