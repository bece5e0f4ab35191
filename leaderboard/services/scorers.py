import hashlib
import json

from evaluation.scorers import Scorer
from leaderboard.models import ScorerRevision


def register_scorer(scorer: Scorer) -> ScorerRevision:
    digest = hashlib.sha256(json.dumps([scorer.name, scorer.revision, {}]).encode()).hexdigest()
    described = {
        "name": scorer.name,
        "title": scorer.title,
        "code_revision": scorer.revision,
        "provenance": scorer.provenance,
    }
    return ScorerRevision.objects.get_or_create(digest=digest, defaults=described)[0]
