"""Lists what a team can do to its submission, for the pages and the API."""

from collections.abc import Callable
from dataclasses import dataclass

from leaderboard.jobs.services.retries import retry_for_team, stop_submission
from leaderboard.models import Submission
from leaderboard.submissions.services.lifecycle import publish_submission, withdraw_submission
from leaderboard.submissions.services.uploads import confirm_submission


@dataclass(frozen=True)
class TeamAction:
    take: Callable[[Submission], None]
    is_done: Callable[[Submission], bool]  # already, as by a teammate or in another tab


TEAM_ACTIONS = {
    "confirm": TeamAction(confirm_submission, lambda each: not each.dry_run),
    "publish": TeamAction(publish_submission, lambda each: each.can_withdraw),
    "withdraw": TeamAction(withdraw_submission, lambda each: each.can_publish),
    "cancel": TeamAction(stop_submission, lambda each: each.state == Submission.State.CANCELLED),
    "retry": TeamAction(retry_for_team, lambda each: each.in_progress),
}
