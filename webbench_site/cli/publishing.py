"""The last steps of the `webbench suite` commands: show a draft's changes, rescore its board, and publish it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from evaluation.cli.terminal import progress_bar, warn

if TYPE_CHECKING:
    from leaderboard.models import SuiteVersion

_SHOWN = 20


@dataclass(frozen=True)
class PublishOptions:
    """Holds the values of the options that `publishing_options` adds."""

    note: str = ""
    go_ahead: bool = False
    with_gaps: bool = False
    empty_board: bool = False


def publishing_options(command: Callable[..., Any]) -> Any:
    for option in (
        click.option("--empty-board", is_flag=True, help="Carry no submission over from the last version."),
        click.option("--with-gaps", is_flag=True, help="Publish although some entries are not wholly rescored."),
        click.option("--go-ahead", is_flag=True, help="Pay the judge for rescoring, whatever the estimate."),
        click.option("--note", default="", metavar="TEXT", help="For the public list of changes."),
    ):
        command = option(command)
    return command


def show_difference(draft: "SuiteVersion") -> str | None:
    """Print a draft's changes and warnings, and return their summary.

    A draft that changes nothing is discarded, and the result is None.
    """
    from evaluation.core.errors import printable
    from leaderboard.suites.selectors.drafts import find_difference
    from leaderboard.suites.services import drafts

    drafts.update_scorer(draft)
    difference = find_difference(draft)
    if difference.is_empty and difference.previous:
        drafts.discard_draft(draft)
        click.echo(f"Nothing differs from {difference.previous}.")
        return None
    concerns = difference.list_concerns()
    warn(printable(str(concern)) for concern in concerns[:_SHOWN])
    if len(concerns) > _SHOWN:
        warn([f"and {len(concerns) - _SHOWN:,} more, which `webbench suite validate` lists"])
    for change in difference.changes[:_SHOWN] if difference.previous else []:
        fields = ", ".join(edit.field for edit in change.edits)
        click.echo(printable(f"{change.kind:<9}{change.task_id}" + (f" ({fields})" if fields else "")))
    return difference.summary


def finish_draft(draft: "SuiteVersion", terms: PublishOptions, *, publish: bool, preview: bool = False) -> None:
    """Show a draft's changes, and then preview or publish it if asked.

    Call this outside any transaction, so that workers can share the rescoring.
    """
    from leaderboard.scoring.selectors.rescoring import find_rescoring
    from leaderboard.scoring.services import rescoring
    from leaderboard.site_url import find_site_url

    if (summary := show_difference(draft)) is None:
        return
    if (publish or preview) and not terms.empty_board:
        _rescore(draft, terms.go_ahead)
    if not publish:
        click.echo(f"{draft}: {summary}. Next: webbench suite publish {draft.suite.slug}")
        return
    if terms.empty_board:
        rescoring.request_publication(draft, terms.note, empty_board=True)
    while not draft.published_at and not rescoring.switch_board(draft, terms.note, with_gaps=terms.with_gaps):
        if find_rescoring(draft).stuck and not terms.with_gaps:
            advice = f"Run webbench suite publish {draft.suite.slug} with --go-ahead, --with-gaps or --empty-board"
            raise click.ClickException(f"{draft} is kept, since its board is not whole. {advice}.")
        _rescore(draft, terms.go_ahead)  # the board changed meanwhile
    click.echo(f"Published {draft} ({draft.content_hash[:12]}): {summary}.")
    click.echo(find_site_url() + draft.get_absolute_url())


def _rescore(draft: "SuiteVersion", go_ahead: bool) -> None:
    """Rescore the board's entries on the draft, and print the effect."""
    from evaluation.core.errors import count_of, name_some, printable
    from leaderboard.jobs.services import dispatch
    from leaderboard.models import Job
    from leaderboard.scoring.selectors.rescoring import find_rescoring, list_stale_agents
    from leaderboard.scoring.services import rescoring
    from leaderboard.suites.selectors.drafts import find_previous

    previous = find_previous(draft)
    if previous and draft.rescored_stamp and (stale := list_stale_agents(previous, draft)):
        warn([printable(f"Changed on the board since the last preview, and rescored again: {name_some(stale)}")])
    rescoring.start_rescoring(draft)
    if not draft.submissions.exists():
        return
    jobs = Job.objects.filter(submission__version=draft)
    with progress_bar("Rescoring") as progress:
        dispatch.work_here(jobs, progress)
        if go_ahead or find_rescoring(draft).is_cheap:
            rescoring.resume_rescoring(draft)
            dispatch.work_here(jobs, progress)
    state = find_rescoring(draft)
    if state.held:
        warn([f"Waiting for a go-ahead: {state.estimate}"])
    if state.unscored:
        warn([f"Left with attempts that the scorer cannot score: {count_of(state.unscored, 'submission')}"])
    if state.failed:
        warn([f"Not wholly rescored, and to be retried in the admin: {count_of(state.failed, 'submission')}"])
    _show_effect(draft)


def _show_effect(draft: "SuiteVersion") -> None:
    from evaluation.core.errors import count_of, printable
    from evaluation.stats.summaries import format_score
    from leaderboard.boards.selectors.rows import Row
    from leaderboard.scoring.selectors.rescoring import preview_effect
    from leaderboard.suites.selectors.drafts import find_previous

    def describe(row: Row | None) -> str:
        if row is None:
            return "not carried over"
        rank = f"rank {row.rank}" if row.rank else "not ranked"
        incomplete = ", incomplete" if row.submission.is_incomplete else ""
        return f"{format_score(row.standing.score)}, {rank}{incomplete}"

    previous = find_previous(draft)
    assert previous
    effect = preview_effect(previous, draft)
    for move in [move for move in effect.moves if move.is_moved][:_SHOWN]:
        click.echo(printable(f"{move.before.submission.agent}: {describe(move.before)} -> {describe(move.after)}"))
    click.echo(f"{count_of(effect.flip_count, 'verdict')} changed.")
    for flip in effect.flips[:_SHOWN]:
        before, after = flip.before.outcome, flip.after.outcome
        click.echo(printable(f"  {flip.agent}, {after.task_id} trial {after.trial}: {before.status} -> {after.status}"))
