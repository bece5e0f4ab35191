"""The maintenance commands `webbench doctor`, `backup`, `restore` and `clean`."""

import json
import os
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import click

from evaluation.cli import options
from evaluation.cli.terminal import warn

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@click.option("--deep", is_flag=True, help="Read and hash every stored blob.")
@options.json_option
def doctor(deep: bool, as_json: bool) -> None:
    """Check everything that this installation needs. It does not migrate the database."""
    from webbench_site.installation import load_django

    load_django()
    from webbench_site.doctor import run_checks

    findings = []
    for finding in run_checks(deep=deep):
        findings.append(finding)
        if not as_json:
            level = click.style(f"{finding.level:<8}", fg=_COLOURS[finding.level])
            click.echo(f"{level} {finding.check:<11} {finding.detail}")
    failed = [finding.check for finding in findings if finding.level == "failed"]
    if as_json:
        click.echo(json.dumps({"ok": not failed, "checks": [*map(asdict, findings)]}, indent=2))
    if failed:
        raise click.ClickException(f"Failed: {', '.join(failed)}.")


@click.command()
@click.argument("folder", type=options.PATH)
def backup(folder: Path) -> None:
    """Copy the database, its files and the secret key to a new generation in FOLDER, while the site runs."""
    from webbench_site.installation import load_django

    load_django()
    from evaluation.core.errors import count_of, name_some
    from webbench_site.backups.saving import back_up

    manifest = back_up(folder)
    click.echo(
        f"Backed up {count_of(sum(manifest.rows.values()), 'row')} and {count_of(manifest.files, 'file')} to {folder}."
    )
    if manifest.absent:
        raise click.ClickException(f"Absent or damaged in the store: {name_some(manifest.absent)}.")


@click.command()
@click.argument("folder", type=options.PATH)
@click.option("--skip-damaged", is_flag=True, help="Go on although some of its files are absent or altered.")
@click.option("--generation", type=int, metavar="N", help="An earlier backup in FOLDER, in place of the newest.")
@click.option("--list", "only_list", is_flag=True, help="Only list the generations in FOLDER.")
@click.option("--files-only", is_flag=True, help="Only put back the missing or damaged files of a site in use.")
def restore(folder: Path, skip_damaged: bool, generation: int | None, only_list: bool, files_only: bool) -> None:
    """Fill an empty installation, on any database and store, from the backup in FOLDER."""
    if only_list + files_only + (generation is not None) > 1:
        raise click.UsageError("Give only one of --generation, --list and --files-only.")
    from webbench_site.installation import load_django

    load_django()
    if only_list:
        _list_generations(folder)
    elif files_only:
        _repair_files(folder)
    else:
        _restore(folder, skip_damaged, generation)


def _format_time(made_at: str) -> str:
    return f"{made_at[:16].replace('T', ' ')} UTC"


def _list_generations(folder: Path) -> None:
    from evaluation.core.errors import count_of
    from webbench_site.backups.restoring import find_generations

    for generation in reversed(find_generations(folder)):
        described = "damaged, or from a later release"
        if manifest := generation.manifest:
            submissions = count_of(manifest.rows.get("leaderboard_submission", 0), "submission")
            described = f"{_format_time(manifest.made_at)}  {submissions}, {count_of(manifest.files, 'file')}"
            described += "" if manifest.identity else "  (no identity: kept until you delete it)"
        click.echo(f"{generation.number:>4}  {described}")


def _repair_files(folder: Path) -> None:
    from evaluation.core.errors import count_of, name_some
    from webbench_site.backups.restoring import repair_files
    from webbench_site.installation import migrate

    migrate()
    count, lost = repair_files(folder)
    click.echo(f"Put back {count_of(count, 'file')}.")
    if lost:
        raise click.ClickException(f"The backup has no sound copy of {count_of(len(lost), 'file')}: {name_some(lost)}.")


def _restore(folder: Path, skip_damaged: bool, generation: int | None) -> None:
    from django.conf import settings

    from evaluation.core.errors import count_of, name_some
    from webbench_site.backups import restoring

    manifest, lost = restoring.restore(folder, skip_damaged=skip_damaged, generation=generation)
    if lost:
        warn([f"Not restored: {count_of(len(lost), 'file')} ({name_some(lost)})"])
    if os.environ.get("WEBBENCH_SECRET_KEY", "") not in ("", (key := settings.DATA_DIR / "secret-key").read_text()):
        warn([f"WEBBENCH_SECRET_KEY differs from the backup's, in {key}. Set it to that, or enter judges' keys again"])
    rows = count_of(sum(manifest.rows.values()), "row")
    files = count_of(manifest.files, "file")
    click.echo(f"Restored {rows} and {files}, as of {_format_time(manifest.made_at)}.")


@click.command()
@click.option(
    "--grace-hours",
    type=click.IntRange(0, 24 * 365),
    default=24,
    show_default=True,
    metavar="N",
    help="How long a file must have been seen unused. Give 0 only while nothing else runs.",
)
@click.option("--dry-run", is_flag=True, help="Only count.")
@click.option("--adopt-store", is_flag=True, help="Treat the files of other databases in the store as unused.")
@options.json_option
def clean(grace_hours: int, dry_run: bool, adopt_store: bool, as_json: bool) -> None:
    """Remove the files that nothing refers to, and what has expired."""
    from webbench_site.installation import start_django

    start_django()
    from evaluation.core.errors import count_of
    from leaderboard.jobs.services.housekeeping import clean_files

    done = clean_files(timedelta(hours=grace_hours), dry_run=dry_run, adopt=adopt_store)
    if as_json:
        click.echo(json.dumps(asdict(done), indent=2))
        return
    removed = f"{count_of(done.removed, 'unused file')} and {count_of(done.cached, 'cached image')}"
    later = f" {done.waiting:,} more are unused, and go in a run {grace_hours} hours after they were first seen so."
    click.echo(f"{'Would remove' if dry_run else 'Removed'} {removed}.{later if done.waiting else ''}")
