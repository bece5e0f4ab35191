"""What a team can do to its own submission. Pages and the API each have a route for every entry."""

from collections.abc import Callable

from leaderboard.models import Submission
from leaderboard.services.listings import publish_submission, withdraw_submission
from leaderboard.services.retries import retry_for_team, stop_submission

TEAM_ACTIONS: dict[str, Callable[[Submission], None]] = {
    "publish": publish_submission,
    "withdraw": withdraw_submission,
    "cancel": stop_submission,
    "retry": retry_for_team,
}
