"""Works out how much a team may still submit."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from evaluation.core.errors import count_of
from leaderboard.models import SuiteVersion, Team

DAY = timedelta(hours=24)


@dataclass(frozen=True)
class Allowance:
    left_today: int | None = None  # None is no limit
    left_in_total: int | None = None
    refusal: str = ""


def find_allowance(team: Team, version: SuiteVersion) -> Allowance:
    if team.is_maintainers:
        return Allowance()
    suite = version.suite
    charged = team.submissions.filter(uses_quota=True)
    recent = charged.filter(version__suite=suite, created_at__gt=timezone.now() - DAY).order_by("-created_at")
    times: list[datetime] = list(recent.values_list("created_at", flat=True))
    daily, total = suite.daily_quota, suite.total_quota
    left_today = None if daily is None else max(0, daily - len(times))
    left_in_total = None if total is None else max(0, total - charged.filter(version__in=_share_quota(version)).count())
    refusal = ""
    if daily == 0 or total == 0:
        refusal = f"{suite} is not taking submissions"
    elif total and not left_in_total:
        refusal = f"{team} has used its quota of {count_of(total, 'submission')} to {version}"
    elif daily and not left_today:
        refusal = (
            f"{team} has used its quota of {count_of(daily, 'submission')} a day to {suite}. "
            f"The next is free at {times[daily - 1] + DAY + timedelta(minutes=1):%H:%M UTC on %d %B}"
        )
    return Allowance(left_today, left_in_total, refusal)


def _share_quota(version: SuiteVersion) -> list[int]:
    """Return the ids of the versions that share this one's quota. An automatic version brings no fresh quota."""
    shared: list[int] = []
    for pk, is_automatic in version.suite.versions.order_by("number").values_list("pk", "is_automatic"):
        if not is_automatic:
            if version.pk in shared:
                break
            shared = []
        shared.append(pk)
    return shared
