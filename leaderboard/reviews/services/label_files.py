"""Imports labels from a file."""

import re
from collections import defaultdict
from dataclasses import dataclass

from django.db import transaction

from evaluation.analysis.labels import LabelRow, read_labels
from evaluation.core.errors import InputError, Problem, count_of, name_some
from evaluation.files.tables import TextFile
from leaderboard.database.locks import lock_suite
from leaderboard.models import Label, Submission, SuiteVersion
from leaderboard.reviews.selectors import list_superseded
from leaderboard.scoring.services.standings import rebuild_standing


@dataclass(frozen=True)
class Imported:
    count: int
    warnings: list[Problem]


def _normalise_name(agent: str) -> str:
    """Normalise an agent's name, so that case, spaces, hyphens and underscores do not matter."""
    return re.sub(r"[\s_-]+", "", agent.casefold())


@transaction.atomic
def import_labels(version: SuiteVersion, file: TextFile, credit: str, *, sampled: bool, agent: str = "") -> Imported:
    """Import a file of labels onto the entries that its agents have on the board.

    A label replaces any that was imported earlier for the same attempt.
    """
    if not 0 < len(credit.strip()) <= 200:
        raise InputError("Say who made these labels, in up to 200 characters")
    by_agent: dict[str, list[LabelRow]] = defaultdict(list)
    for row in read_labels(file):
        if not (row.agent or agent):
            raise InputError("has a row with no agent. Add that column, or name the agent", file=file.name)
        by_agent[_normalise_name(row.agent or agent)].append(row)
    lock_suite(version.suite_id)
    listed = list(version.submissions.filter(listed=True))
    match_id = version.suite.family.tasks.match_id
    source = Label.Source.SAMPLE if sampled else Label.Source.CHOSEN
    left_out: dict[str, list[str]] = defaultdict(list)
    count = 0
    for name, rows in by_agent.items():
        submission = _find_entry(listed, name, file)
        if submission is None:
            left_out["their agent is not on the board"] += [row.agent or agent for row in rows]
            continue
        if list_superseded(version.scorer).filter(pk=submission.pk).exists():
            left_out["their entry has moved on to a later version"] += [submission.agent] * len(rows)
            continue
        attempts = {
            (match_id(key), trial): pk for key, trial, pk in submission.attempts.values_list("task__key", "trial", "pk")
        }
        labels: dict[int, Label] = {}
        for row in rows:
            attempt_pk = attempts.get((match_id(row.id), row.trial))
            if attempt_pk is None or attempt_pk in labels:
                left_out["an earlier row labels the same attempt" if attempt_pk else "there is no such attempt"].append(
                    row.id
                )
            else:
                labels[attempt_pk] = Label(
                    attempt_id=attempt_pk, source=source, passed=row.passed, credit=credit.strip()
                )
        count += _replace_imported(submission, labels, source)
    warnings = [
        Problem(f"Left out, as {cause}: {count_of(len(names), 'label')} ({name_some(list(dict.fromkeys(names)))})")
        for cause, names in left_out.items()
    ]
    if not count:
        raise InputError.of(
            [Problem(f"has no new label for an attempt on the board of {version}", file.name), *warnings]
        )
    return Imported(count, warnings)


def _find_entry(listed: list[Submission], name: str, file: TextFile) -> Submission | None:
    found = [submission for submission in listed if _normalise_name(submission.agent) == name]
    if len(found) > 1:
        raise InputError(f"names {found[0].agent}, which several rows of the board are called", file=file.name)
    return found[0] if found else None


def _replace_imported(submission: Submission, labels: dict[int, Label], source: str) -> int:
    """Replace a submission's imported labels, and return how many were stored.

    A label that staff gave on this site stays. An attempt that was in the random sample stays in it, or relabelling
    would bias the sample.
    """
    stored = Label.objects.filter(attempt__submission=submission)
    for label in stored.filter(author=None):
        if label.attempt_id in labels:
            labels[label.attempt_id].source = Label.Source.SAMPLE if label.source == Label.Source.SAMPLE else source
            label.delete()
    staff_labels = set(stored.values_list("attempt", "source"))
    made = Label.objects.bulk_create(label for pk, label in labels.items() if (pk, label.source) not in staff_labels)
    rebuild_standing(submission, submission.version.scorer)
    return len(made)
