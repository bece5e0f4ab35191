from leaderboard.models.annotations import Annotation
from leaderboard.models.attempts import Artifact, Attempt
from leaderboard.models.branding import Branding
from leaderboard.models.cache import CacheEntry, TableStamp
from leaderboard.models.downloads import SuiteDownload
from leaderboard.models.figures import PublishedTable
from leaderboard.models.findings import Answer, Question, Scan
from leaderboard.models.jobs import Backfill, Job, Turn, Worker
from leaderboard.models.judges import Judge, JudgeReply
from leaderboard.models.notifications import MailOptOut, Notification
from leaderboard.models.receipts import Receipt
from leaderboard.models.reviews import Contest, ContestReply, Label
from leaderboard.models.runs import LiveView, Run
from leaderboard.models.scoring import PackedOutcomes, ScorerRevision, Standing, Verdict
from leaderboard.models.search import IndexedSubmission, Passage
from leaderboard.models.signing import SigningKey
from leaderboard.models.storage import DatabaseIdentity, Orphan
from leaderboard.models.submissions import Submission
from leaderboard.models.suites import Audience, Suite, SuiteVersion, Task
from leaderboard.models.teams import Invitation, Membership, Role, Team, TeamToken
from leaderboard.models.uploads import Upload, UploadPart

__all__ = [
    "Annotation",
    "Answer",
    "Artifact",
    "Attempt",
    "Audience",
    "Backfill",
    "Branding",
    "CacheEntry",
    "Contest",
    "ContestReply",
    "DatabaseIdentity",
    "IndexedSubmission",
    "Invitation",
    "Job",
    "Judge",
    "JudgeReply",
    "Label",
    "LiveView",
    "MailOptOut",
    "Membership",
    "Notification",
    "Orphan",
    "PackedOutcomes",
    "Passage",
    "PublishedTable",
    "Question",
    "Receipt",
    "Role",
    "Run",
    "Scan",
    "ScorerRevision",
    "SigningKey",
    "Standing",
    "Submission",
    "Suite",
    "SuiteDownload",
    "SuiteVersion",
    "TableStamp",
    "Task",
    "Team",
    "TeamToken",
    "Turn",
    "Upload",
    "UploadPart",
    "Verdict",
    "Worker",
]
