"""Rescores the board's entries on a draft, and publishes it once all are done. Until then only staff see any of it."""

import logging

from django.db import transaction

from evaluation.core.errors import InputError
from leaderboard.database.rows import delete_attempts
from leaderboard.errors import ConflictError
from leaderboard.jobs.services import queue, retries
from leaderboard.models import Attempt, Job, SuiteVersion
from leaderboard.scoring.selectors.rescoring import find_rescoring, list_behind
from leaderboard.scoring.services.copying import VersionCopier, move_contests, open_copy
from leaderboard.suites.selectors.drafts import find_difference, find_previous
from leaderboard.suites.services import versions
from leaderboard.suites.services.drafts import forget_rescoring, lock_draft

logger = logging.getLogger(__name__)


@transaction.atomic
def start_rescoring(draft: SuiteVersion, reviewed: str | None = None) -> None:
    """Start rescoring the board on a draft. Calling it again catches up with what has changed on the board since."""
    lock_draft(draft)
    difference = versions.check_publishable(draft, reviewed)
    if draft.rescored_stamp != difference.stamp:
        forget_rescoring(draft)
    draft.rescored_stamp = difference.stamp
    draft.save(update_fields=["rescored_stamp"])
    _catch_up(draft)


def _catch_up(draft: SuiteVersion) -> bool:
    """Queue a copy of each entry that is new or has changed, and return whether there were any."""
    previous = find_previous(draft)
    if previous is None:
        return False
    copier = VersionCopier(draft)
    jobs = list[Job]()
    for standing in list_behind(previous, draft):
        stale = draft.submissions.filter(origin=standing.submission.origin_id or standing.submission_id)
        delete_attempts(Attempt.objects.filter(submission__in=stale))
        stale.delete()
        jobs += filter(None, [open_copy(standing, copier)])
    for job in jobs[:1]:
        queue.announce(job)
    return bool(jobs)


@transaction.atomic
def request_publication(
    draft: SuiteVersion, note: str = "", reviewed: str | None = None, empty_board: bool = False
) -> None:
    """Publish a draft now if there is nothing to wait for. Otherwise a worker publishes it once it is rescored."""
    if empty_board:
        lock_draft(draft)
        forget_rescoring(draft)
        versions.publish_version(draft, note, reviewed)
        return
    start_rescoring(draft, reviewed)
    draft.note = note or draft.note
    draft.publishes_when_rescored = True
    draft.save(update_fields=["note", "publishes_when_rescored"])
    switch_board(draft)


@transaction.atomic
def switch_board(draft: SuiteVersion, note: str = "", *, with_gaps: bool = False) -> bool:
    """Publish a rescored draft, or return False if it is not ready.

    Only one row changes, so readers see the whole old board or the whole new one. `with_gaps` does not wait for entries
    that need a person to give the judge a go-ahead or to retry them.
    """
    lock_draft(draft)
    state = find_rescoring(draft)
    if not draft.rescored_stamp or state.working or (state.stuck and not with_gaps) or _catch_up(draft):
        return False
    versions.publish_version(draft, note, draft.rescored_stamp)
    for copy in draft.submissions.all():
        move_contests(copy)
    return True


def switch_ready_boards() -> None:
    """Publish each draft that was waiting for its rescoring and is now ready. The sweeper calls this."""
    for draft in SuiteVersion.objects.filter(published_at=None, publishes_when_rescored=True):
        state = find_rescoring(draft)
        if state.working or state.stuck or draft.find_scorer() is None:
            continue
        try:
            switch_board(draft)
        except InputError as error:
            if SuiteVersion.objects.filter(pk=draft.pk, published_at=None).update(publishes_when_rescored=False):
                logger.warning("%s was not published: %s", draft, error)


@transaction.atomic
def resume_rescoring(draft: SuiteVersion, stamp: str | None = None) -> None:
    """Give the judge the go-ahead for a draft's held submissions, and retry those that failed."""
    lock_draft(draft)
    if stamp not in (None, find_difference(draft).stamp):
        raise ConflictError("The draft has changed since you opened this page. Look at it again")
    for submission in draft.submissions.filter(jobs__state__in=(Job.State.HELD, Job.State.FAILED)).distinct():
        if submission.can_retry or submission.has_gaps:
            retries.retry_submission(submission)
        elif not submission.in_progress:
            retries.give_go_ahead(submission)
