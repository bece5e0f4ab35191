from leaderboard.models.attempts import Artifact, Attempt
from leaderboard.models.jobs import Job
from leaderboard.models.scoring import ScorerRevision, Standing, Verdict
from leaderboard.models.submissions import Submission
from leaderboard.models.suites import Suite, SuiteVersion, Task
from leaderboard.models.teams import Team

__all__ = [
    "Artifact",
    "Attempt",
    "Job",
    "ScorerRevision",
    "Standing",
    "Submission",
    "Suite",
    "SuiteVersion",
    "Task",
    "Team",
    "Verdict",
]
