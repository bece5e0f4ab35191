import hashlib
import json

from django.db import transaction

from evaluation.core.errors import InputError
from evaluation.scoring.base import Scorer
from leaderboard.database.locks import lock_judges
from leaderboard.errors import ConflictError
from leaderboard.models import Judge, ScorerRevision, SuiteVersion


def find_judge(name: str | None) -> Judge | None:
    judge = Judge.objects.filter(name__iexact=name).first() if name else None
    if name and judge is None:
        raise InputError(f"There is no judge called {name}. Judges are set up in the admin")
    return judge


def is_in_use(judge: Judge) -> bool:
    """Return whether a version has this judge. One that only a discarded draft had is free to change again."""
    return SuiteVersion.objects.filter(scorer__judge=judge).exists()


def delete_judge(judge: Judge) -> None:
    """Delete a judge that is not in use, with the revisions that drafts left behind. Call under the judges' lock."""
    ScorerRevision.objects.filter(judge=judge).delete()
    judge.delete()


@transaction.atomic
def register_scorer(scorer: Scorer, judge: Judge | None = None) -> ScorerRevision:
    """Return the stored revision of a scorer, creating it if it is new.

    A scorer that calls a model needs a judge, which can be left out if the site has only one.
    """
    settings = {}
    title = scorer.title
    judge = (judge or _find_only_judge(scorer)) if scorer.method else None
    if judge:
        if not is_in_use(judge):
            lock_judges()
            judge.refresh_from_db()
        settings = {name: getattr(judge, name) for name in Judge.DECIDING} | {"prompts": scorer.prompt_hash}
        title = f"{title} by {judge.model}"[:120]
    identity = [scorer.name, scorer.revision, settings, *([judge.pk] if judge else [])]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    described = {"name": scorer.name, "title": title, "code_revision": scorer.revision, "provenance": scorer.provenance}
    return ScorerRevision.objects.get_or_create(
        digest=digest, defaults=described | {"settings": settings, "judge": judge}
    )[0]


def register_latest_scorer(version: SuiteVersion) -> ScorerRevision:
    """Return the latest revision of a version's scorer. If that is missing or older, return the version's own."""
    latest = version.find_latest_scorer()
    if latest is None or latest.revision < version.scorer.code_revision:
        return version.scorer
    return register_scorer(latest, version.scorer.judge)


def check_takes_results(version: SuiteVersion) -> None:
    """Refuse new results unless this site can score them, now or after it has rescored the board."""
    if not (version.find_scorer() or version.find_replacement_scorer()):
        raise ConflictError(version.explain_missing_scorer())


def _find_only_judge(scorer: Scorer) -> Judge:
    judges = list(Judge.objects.all())
    if not judges:
        raise InputError(f"{scorer.title} needs a judge, and none is configured. Add one in the admin, under Judges")
    if len(judges) > 1:
        raise InputError(f"{scorer.title} needs one of the judges: {', '.join(judge.name for judge in judges)}")
    return judges[0]
