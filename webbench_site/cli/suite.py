"""The `webbench suite` commands. They do what the admin's pages do, for maintainers who keep their tasks in git."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evaluation.cli import options
from evaluation.cli.terminal import progress_bar, warn
from evaluation.files.task_files import read_exclusions
from webbench_site.cli.publishing import PublishOptions, finish_draft, publishing_options, show_difference
from webbench_site.cli.starting import start_installation

if TYPE_CHECKING:
    from leaderboard.models import Suite, SuiteVersion
    from leaderboard.submissions.services.imports import Imported


draft_option = click.option("--draft", "keep_draft", is_flag=True, help="Leave it as a draft, to publish later.")


@click.group()
def suite() -> None:
    """Import, export and publish suites of tasks."""


def find_suite(slug: str) -> "Suite":
    from leaderboard.models import Suite

    found = Suite.objects.filter(slug=slug).first()
    if found is None:
        raise click.ClickException(f"There is no suite called {slug}. See: webbench suite list")
    return found


@suite.command("import")
@click.argument("file", type=options.PATH)
@click.option("--suite", "slug", metavar="SLUG", help="The suite, made if it is new. The file's name by default.")
@click.option("--name", metavar="NAME", help="A new suite's name.")
@click.option("--trials", type=options.TRIALS, metavar="N", help="How often each task is tried.")
@click.option("--scorer", metavar="NAME", help="One of the family's scorers.")
@click.option("--judge", metavar="NAME", help="The judge, if the scorer needs one and the site has several.")
@click.option("--exclude", type=options.PATH, metavar="FILE", help="An exclusion list, applied as retirements.")
@click.option("--merge", is_flag=True, help="Keep the suite's tasks and fields that the file lacks.")
@click.option("--force", is_flag=True, help="Go on although a draft has unpublished changes.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and store nothing.")
@draft_option
@publishing_options
def import_tasks(
    file: Path,
    slug: str | None,
    name: str | None,
    trials: int | None,
    scorer: str | None,
    judge: str | None,
    exclude: Path | None,
    merge: bool,
    force: bool,
    dry_run: bool,
    keep_draft: bool,
    **terms: Any,
) -> None:
    """Publish the tasks in FILE as a suite's next version."""
    start_installation()
    from django.conf import settings
    from django.db import transaction
    from django.utils.text import slugify

    from evaluation.curation.changes import retire_tasks
    from evaluation.files.tables import TextFile
    from evaluation.pipeline.detection import detect_tasks
    from leaderboard.database import locks
    from leaderboard.models import Suite
    from leaderboard.scoring.services import revisions
    from leaderboard.suites.selectors.drafts import find_difference, find_draft
    from leaderboard.suites.services import drafts, previews
    from leaderboard.suites.services import versions as suites

    if file.is_dir():
        raise click.ClickException(f"{file} is a folder. For a publisher's suites, use: webbench suite import-folder")
    task_file = TextFile.read(file, settings.LIMITS)
    slug = slug or slugify(file.stem)
    with transaction.atomic():
        suites.lock_slug(slug)
        target = Suite.objects.filter(slug=slug).first()
        target = target or suites.create_suite(slug, detect_tasks(task_file)[0], name=(name or slug)[:120])
        locks.lock_suite(target.pk)
        if not force and (draft := find_draft(target)) and not find_difference(draft).is_empty:
            raise click.ClickException(f"{draft} has unpublished changes. Publish or discard them, or pass --force.")
        tasks = previews.preview_file(target, task_file, "merge" if merge else "replace").tasks
        warn(task_file.warnings)
        if exclude:
            reasons = read_exclusions(TextFile.read(exclude, settings.LIMITS))
            tasks, warnings = retire_tasks(target.family, tasks, reasons)
            warn(warnings)
        draft = suites.fill_draft(target, tasks, drafts.Cause(f"Imported from {file.name}"))
        drafts.configure_draft(draft, trials, scorer, revisions.find_judge(judge))
        if dry_run and (summary := show_difference(draft)):
            click.echo(f"{draft}: {summary}. Nothing was stored.")
        elif not (dry_run or keep_draft or find_difference(draft).is_empty):
            suites.check_publishable(draft)
        transaction.set_rollback(dry_run)
    if not dry_run:
        finish_draft(draft, PublishOptions(**terms), publish=not keep_draft)


@suite.command("import-folder")
@click.argument("folder", type=options.PATH)
@click.option("--source", type=options.PATH, metavar="DIR", help="The suites' complete inputs, at any depth.")
@click.option("--force", is_flag=True, help="Go on although a draft has unpublished changes.")
@draft_option
def import_folder(folder: Path, source: Path | None, force: bool, keep_draft: bool) -> None:
    """Verify a publisher's FOLDER of suites, and publish each as a suite of its own."""
    start_installation()
    from django.conf import settings

    from evaluation.files.folders import open_folder
    from evaluation.pipeline.detection import detect_suites
    from leaderboard.suites.services import publishers

    with (
        open_folder(folder, settings.LIMITS) as definitions,
        open_folder(source, settings.LIMITS) if source else nullcontext() as inputs,
    ):
        found = detect_suites(definitions, inputs)
    for draft in publishers.import_suites(*found, force=force):
        click.echo(f"{draft.suite.slug}: {publishers.count_scorable(draft)}.")
        finish_draft(draft, PublishOptions(), publish=draft.live_tasks.exists() and not keep_draft)


@suite.command()
@click.argument("slug")
@publishing_options
def publish(slug: str, **terms: Any) -> None:
    """Publish a suite's draft."""
    start_installation()
    from leaderboard.suites.selectors.drafts import find_draft

    draft = find_draft(find_suite(slug))
    if draft is None:
        raise click.ClickException(f"{slug} has no draft.")
    finish_draft(draft, PublishOptions(**terms), publish=True)


@suite.command()
@click.argument("slug")
@click.option("--scorer", metavar="NAME", help="Another of the family's scorers.")
@click.option("--judge", metavar="NAME", help="Another judge.")
@click.option("--go-ahead", is_flag=True, help="Pay the judge, whatever the estimate.")
def preview(slug: str, scorer: str | None, judge: str | None, go_ahead: bool) -> None:
    """Rescore the board on a suite's draft, and show who moves and which verdicts flip. Nothing is published."""
    start_installation()
    from django.db import transaction

    from leaderboard.scoring.services import revisions
    from leaderboard.suites.services import drafts

    with transaction.atomic():
        draft = drafts.open_draft(find_suite(slug))
        drafts.configure_draft(draft, None, scorer, revisions.find_judge(judge))
    finish_draft(draft, PublishOptions(go_ahead=go_ahead), publish=False, preview=True)


@suite.command()
@click.argument("name")
@click.option("--suite", "slug", metavar="SLUG", help="Its name in URLs. NAME by default.")
@click.option("--mirror", metavar="URL", help="A copy of its git repository, or of the hub, to use instead.")
@click.option("--with-results", is_flag=True, help="Also put the publisher's own attempts on its board.")
@draft_option
def download(name: str, slug: str | None, mirror: str | None, keep_draft: bool, with_results: bool = False) -> None:
    """Get the suite NAME from its publisher. `webbench suite list` has the names. Run it again to resume."""
    if with_results and keep_draft:
        raise click.UsageError("A draft takes no results. Leave out --draft or --with-results.")
    start_installation()
    from leaderboard.suites.services import downloads, publishers

    family, source = downloads.find_source(name)
    downloads.check_request(source, slug := slug or source.name, with_results)
    click.echo(f"{source.title}, from {source.describe_origin(mirror)}")
    for heading, text in source.list_terms():
        click.echo(f"{heading}: {text}")
    with downloads.keep_download(source, mirror, progress_bar) as files:
        if with_results:
            _score_board(*downloads.add_board(family, files, slug, may_fork=True))
            return
        drafts = downloads.add_suites(family, files, slug)
        if files.revision != source.revision:
            click.echo(f"Downloaded at {files.revision}.")
    for draft in drafts:
        if draft.unscorable_tasks.exists():
            click.echo(f"{draft.suite.slug}: {publishers.count_scorable(draft)}.")
        if draft.live_tasks.exists():
            finish_draft(draft, PublishOptions(), publish=not keep_draft)
        else:
            click.echo(f"{draft} is kept, and cannot be published as it is.")


def _score_board(version: "SuiteVersion", imported: "list[Imported]") -> None:
    from evaluation.cli.score_tables import describe_score
    from leaderboard.jobs.services import dispatch
    from leaderboard.site_url import find_site_url

    for each in imported:
        warn(f"{each.submission.agent}: {warning}" for warning in each.warnings)
        dispatch.finish_here(each.submission)
        standing = each.submission.standing
        outcome = describe_score(standing.summary) if standing else "not scored yet"
        click.echo(f"{'Imported' if each.created else 'Already imported'} {each.submission.agent}: {outcome}")
    click.echo(find_site_url() + version.suite.get_absolute_url())


@suite.command()
@click.argument("slug")
@click.option(
    "--version", "number", type=click.IntRange(1, 10**9), metavar="N", help="The latest published by default."
)
@click.option("--format", "file_format", type=click.Choice(["jsonl", "csv"]), help="By --output's ending, else jsonl.")
@click.option("--output", type=options.PATH, metavar="FILE", help="Instead of stdout.")
def export(slug: str, number: int | None, file_format: str | None, output: Path | None) -> None:
    """Write a suite's tasks, retired ones and reference answers included."""
    start_installation()
    from evaluation.curation.exports import export_tasks
    from leaderboard.suites.selectors.versions import find_version, read_all_tasks

    found = find_suite(slug)
    version = found.versions.filter(number=number).first() if number else find_version(slug) or found.versions.first()
    if version is None:
        raise click.ClickException(f"{slug} has no such version.")
    file_format = file_format or ("csv" if output and output.suffix.lower() == ".csv" else "jsonl")
    content = export_tasks(found.family, read_all_tasks(version), file_format)
    if output:
        output.write_bytes(content)
    else:
        click.echo(content, nl=False)


@suite.command("list")
@options.json_option
def list_suites(as_json: bool) -> None:
    """List this installation's suites, and those that can be downloaded."""
    start_installation()
    from evaluation.core.errors import count_of
    from evaluation.pipeline.detection import list_sources
    from leaderboard.models import SuiteVersion

    versions: list[dict[str, Any]] = [
        {
            "slug": version.suite.slug,
            "family": version.suite.family_name,
            "version": version.number,
            "tasks": version.live_tasks.count(),
            "trials": version.trials,
            "content_hash": version.content_hash or None,
        }
        for version in SuiteVersion.objects.select_related("suite").order_by("suite__slug", "number")
    ]
    if as_json:
        click.echo(json.dumps({"suites": versions, "sources": list(list_sources())}, indent=2))
        return
    for row in versions:
        size = f"{count_of(row['tasks'], 'task')} × {count_of(row['trials'], 'trial')}"
        click.echo(f"{row['slug']} v{row['version']}: {row['family']}, {size}, {(row['content_hash'] or 'draft')[:12]}")
    click.echo(f"{'' if versions else 'There are no suites yet. '}To download: {', '.join(list_sources())}")


@suite.command()
@click.argument("file", type=options.PATH)
@click.option("--scorer", metavar="NAME", help="The scorer whose rules are tried. The family's first by default.")
@options.json_option
def validate(file: Path, scorer: str | None, as_json: bool) -> None:
    """Check a task file or a folder of tasks, without a database."""
    from datetime import date

    from evaluation.core.environment import read_limits
    from evaluation.core.errors import count_of, printable
    from evaluation.core.tasks import drop_retired, list_counted
    from evaluation.curation.review import review_tasks
    from evaluation.pipeline.detection import detect_tasks, read_task_file

    family, tasks = detect_tasks(task_file := read_task_file(file, read_limits()))
    concerns = review_tasks(tasks, family.find_scorer(scorer), date.today())
    warnings = [str(each) for each in (*task_file.warnings, *concerns)]
    live = len(drop_retired(tasks))
    scorable = len(list_counted(tasks))
    if as_json:
        printed = {
            "family": family.name,
            "tasks": live,
            "scorable": scorable,
            "retired": len(tasks) - live,
            "warnings": warnings,
        }
        click.echo(json.dumps(printed, indent=2))
        return
    warn(map(printable, warnings))
    click.echo(f"{count_of(live, 'task')} of the {family.name} family, with {count_of(len(warnings), 'warning')}.")
    if scorable < live:
        click.echo(f"{scorable:,} of them can be scored.")
