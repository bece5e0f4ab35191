"""Lists the starter suites, and writes their tasks as the task files that each family reads."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from evaluation.files.tables import TextFile
from evaluation.practice.suites.fetch import list_fetches
from evaluation.practice.suites.navigation import JOURNEYS, MANUALS
from evaluation.practice.suites.operator import QUESTIONS
from evaluation.practice.suites.reconstruction import CANDIDATES
from evaluation.practice.suites.routes import Row, answers

VISUAL_TASKS = Path(__file__).with_name("visual")  # scripts/make_visual_tasks.py generates this folder.
BASELINES = {"keywords": "Keyword follower", "random": "Random clicker", "reference-route": "Reference route"}
PROVIDERS = {"http": "Plain HTTP", "extract": "HTTP with extraction", "browser": "Chromium"}


@dataclass(frozen=True)
class Starter:
    """Describes a starter suite, and the baselines that are entered on its board."""

    slug: str
    name: str
    description: str
    trials: int
    entrants: Mapping[str, str]  # This maps each harness to its name on the board.


@dataclass(frozen=True)
class PracticeSuite(Starter):
    """Describes a starter suite whose tasks are generated for the URL at which the shop runs."""

    list_rows: Callable[[str], Iterator[Row]]

    def write_file(self, url: str) -> TextFile:
        """Return the task file for a shop at `url`. Rules name only paths, so they hold at any URL."""
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in self.list_rows(f"{url}/"))
        return TextFile(f"{self.slug}.jsonl", "".join(lines).encode())


def _list_journeys(url: str) -> Iterator[Row]:
    for level, journeys in JOURNEYS.items():
        for number, (instruction, route, rules) in enumerate(journeys, start=1):
            task = {"task_id": f"{level}-{number}", "website": url, "task": instruction, "level": level}
            manual = {"manual": MANUALS[task["task_id"]]} if task["task_id"] in MANUALS else {}
            yield task | manual | {"reference_length": len(route) + 4, "rules": rules, "route": route}


def _list_questions(url: str) -> Iterator[Row]:
    for level, questions in QUESTIONS.items():
        for number, (question, route, kind, value) in enumerate(questions, start=1):
            answer = value if isinstance(value, str) else ", ".join(value)
            task = {"id": f"{level}-{number}", "url": url, "question": question, "level": level, "answer": answer}
            yield task | {"rules": [answers(kind, value)], "route": [*route, {"do": "answer", "text": answer}]}


SUITES = {
    suite.slug: suite
    for suite in (
        PracticeSuite(
            "practice-fetch",
            "Practice shop: fetches",
            "Ask the practice shop for one address. Rules check the text, records, links or file that come back.",
            1,
            PROVIDERS,
            list_fetches,
        ),
        PracticeSuite(
            "practice-navigation",
            "Practice shop: journeys",
            "Reach a page, or get something done, in the practice shop. Rules check the last page and the requests.",
            1,
            BASELINES,
            _list_journeys,
        ),
        PracticeSuite(
            "practice-operator",
            "Practice shop: questions",
            "Find a fact in the practice shop. Rules check the answer as a text, number, date or set.",
            1,
            BASELINES,
            _list_questions,
        ),
    )
}
REBUILDS = Starter(
    "practice-reconstruction",
    "Practice shop: rebuilds",
    "Rebuild the practice shop. Requests, journeys, screenshots and scripts compare the result with the original.",
    1,
    {variant: name for variant, (name, _) in CANDIDATES.items()},
)
SCREENSHOTS = Starter(
    "practice-visual",
    "Practice shop: screenshots",
    "Answer one question about one screenshot of the practice shop. The baselines never look at it.",
    1,
    {"first": "Always A", "guess": "Random guesser"},
)
