"""Stores what people say of verdicts: labels, overrides and contests."""

from leaderboard.reviews.services.label_files import import_labels
from leaderboard.reviews.services.labels import label_attempt, undo_label
from leaderboard.reviews.services.verdicts import contest_verdict, override_verdict, reply_for_staff, reply_for_team

__all__ = [
    "contest_verdict",
    "import_labels",
    "label_attempt",
    "override_verdict",
    "reply_for_staff",
    "reply_for_team",
    "undo_label",
]
