"""Reads what a judge was sent and what it replied, and the history of an attempt's verdicts."""

from evaluation.scoring.judges.records import Judgement
from leaderboard.models import Attempt, Verdict
from leaderboard.storage.blobs import read_document
from leaderboard.visibility import Access


def find_judged(attempt: Attempt) -> Verdict | None:
    """Return the latest verdict of the suite's judge on an attempt, even if it has been overridden."""
    judged = attempt.verdicts.filter(scorer=attempt.submission.version.scorer_id, judgement__isnull=False)
    return judged.select_related("judgement", "scorer").order_by("-pk").first()


def may_see_judgement(attempt: Attempt, access: Access) -> bool:
    """Return whether the reader may see a judgement, which draws on the reference, requests and screenshots."""
    return access.reasons and access.screenshots and (access.network or not attempt.request_count)


def read_judgement(attempt: Attempt, access: Access) -> tuple[Verdict, Judgement] | None:
    verdict = find_judged(attempt) if may_see_judgement(attempt, access) else None
    return (verdict, read_document(verdict.judgement.sha256, Judgement)) if verdict and verdict.judgement else None


def list_history(attempt: Attempt, access: Access) -> list[Verdict]:
    """Return an attempt's verdicts, oldest first, if a person has overridden the scorer. Otherwise return none."""
    verdicts = list(attempt.verdicts.select_related("author", "scorer").order_by("pk")) if access.verdicts else []
    for verdict in verdicts:
        verdict.reason = verdict.reason if verdict.author_id and access.reasons else ""
    return verdicts if any(verdict.author_id for verdict in verdicts) else []
