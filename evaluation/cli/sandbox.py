"""Defines `webbench sandbox`, which starts, lists and stops cloud browsers."""

import json
from pathlib import Path

import click

from evaluation.browser.sandboxes import Account, read_list, write_list
from evaluation.cli import options
from evaluation.core.errors import InputError, Problem

list_option = click.option(
    "--file", type=options.PATH, default="sandbox_list.json", show_default=True, help="The list of your sandboxes."
)


@click.group()
def sandbox() -> None:
    """Manage cloud browsers in Tencent AGS. It needs the `sandbox` extra and E2B_API_KEY."""


@sandbox.command()
@click.argument("count", metavar="N", type=click.IntRange(1, 100), default=4)
@click.option("--template", required=True, metavar="NAME", help="Your browser sandbox's tool name in AGS.")
@click.option(
    "--timeout",
    type=click.IntRange(1),
    default=36000,
    show_default=True,
    metavar="SECONDS",
    help="How long each lives.",
)
@list_option
def create(count: int, template: str, timeout: int, file: Path) -> None:
    """Start N sandboxes, and add them to the list."""

    account = Account.find()
    listed = read_list(file) if file.exists() else []
    write_list(file, listed)  # before anything is paid for, and after each one, so that none goes unlisted
    for _ in range(count):
        listed.append(account.create(template, timeout))
        write_list(file, listed)
        click.echo(f"Started {listed[-1].id}")
    click.echo(f"Use them with: webbench run --sandboxes {file}\nStop them with: webbench sandbox stop")


@sandbox.command("list")
@list_option
@options.json_option
def list_sandboxes(file: Path, as_json: bool) -> None:
    """Show the account's running sandboxes, and those in the list that have stopped."""

    running = Account.find().list_running()
    listed = [each.id for each in read_list(file)] if file.exists() else []
    rows = [
        {"id": name, "running": name in running, "ends_at": running.get(name), "listed": name in listed}
        for name in dict.fromkeys([*listed, *running])
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    for row in rows:
        state = f"running until {row['ends_at']}" if row["running"] else "stopped"
        click.echo(f"{row['id']}  {state}{'' if row['listed'] else f'  (not in {file})'}")
    if not rows:
        click.echo("There are no sandboxes.")


@sandbox.command()
@click.argument("ids", nargs=-1)
@list_option
def stop(ids: tuple[str, ...], file: Path) -> None:
    """Stop the sandboxes with these IDS, or all in the list, and take them off it."""

    account = Account.find()
    listed = read_list(file) if file.exists() or not ids else []
    problems = []
    for name in ids or [each.id for each in listed]:
        try:
            click.echo(f"Stopped {name}" if account.stop(name) else f"{name} had stopped already")
        except InputError as error:
            problems.append(Problem(f"{name} may still be running. {error}"))
            continue
        listed = [each for each in listed if each.id != name]
        if file.exists():
            write_list(file, listed)
    if problems:
        raise InputError.of(problems)
