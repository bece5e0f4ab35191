"""What a team can do to its own submission. Pages and the API each have a route for every entry."""

from collections.abc import Callable

from leaderboard.models import Submission
from leaderboard.services.listings import publish_submission, withdraw_submission
from leaderboard.services.queue import retry_submission
from leaderboard.services.submissions import cancel_submission

TEAM_ACTIONS: dict[str, Callable[[Submission], None]] = {
    "publish": publish_submission,
    "withdraw": withdraw_submission,
    "cancel": cancel_submission,
    "retry": retry_submission,
}
