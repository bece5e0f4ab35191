"""`webbench doctor`, `backup`, `restore` and `clean`."""

import json
import os
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import click

from webbench_site.cli import options
from webbench_site.cli.terminal import warn

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@click.option("--deep", is_flag=True, help="Read and hash every stored blob.")
@options.json_option
def doctor(deep: bool, as_json: bool) -> None:
    """Try each thing that this installation needs. It migrates nothing."""
    from webbench_site.installation import load_django

    load_django()
    from webbench_site.examination import examine

    findings = []
    for finding in examine(deep=deep):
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
    """Copy the database, its files and the secret key to FOLDER, while the site runs."""
    from webbench_site.installation import load_django

    load_django()
    from evaluation.problems import count_of, name_some
    from webbench_site.backups.saving import back_up

    head = back_up(folder)
    click.echo(f"Backed up {count_of(sum(head.rows.values()), 'row')} and {count_of(head.files, 'file')} to {folder}.")
    if head.absent:
        raise click.ClickException(f"Absent or damaged in the store: {name_some(head.absent)}.")


@click.command()
@click.argument("folder", type=options.PATH)
@click.option("--skip-damaged", is_flag=True, help="Go on although some of its files are absent or altered.")
def restore(folder: Path, skip_damaged: bool) -> None:
    """Fill an empty installation, on any database and store, from the backup in FOLDER."""
    from webbench_site.installation import load_django

    load_django()
    from evaluation.problems import count_of, name_some
    from webbench_site.backups import restoring

    head, lost = restoring.restore(folder, skip_damaged=skip_damaged)
    if lost:
        warn([f"Not restored: {count_of(len(lost), 'file')} ({name_some(lost)})"])
    if os.environ.get("WEBBENCH_SECRET_KEY", "") not in ("", (folder / "secret-key").read_text()):
        warn([f"WEBBENCH_SECRET_KEY differs from {folder / 'secret-key'}. Set it to that, or enter judges' keys again"])
    rows, files = count_of(sum(head.rows.values()), "row"), count_of(head.files, "file")
    click.echo(f"Restored {rows} and {files}, as of {head.made_at[:16].replace('T', ' ')} UTC.")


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
@options.json_option
def clean(grace_hours: int, dry_run: bool, as_json: bool) -> None:
    """Remove the files that nothing refers to, and what has expired."""
    from webbench_site.installation import start_django

    start_django()
    from evaluation.problems import count_of
    from leaderboard.services.cleaning import clean_files

    done = clean_files(timedelta(hours=grace_hours), dry_run=dry_run)
    if as_json:
        click.echo(json.dumps(asdict(done), indent=2))
        return
    removed = f"{count_of(done.removed, 'unused file')} and {count_of(done.cached, 'cached image')}"
    later = f" {done.waiting:,} more are unused, and go in a run {grace_hours} hours after they were first seen so."
    click.echo(f"{'Would remove' if dry_run else 'Removed'} {removed}.{later * bool(done.waiting)}")
