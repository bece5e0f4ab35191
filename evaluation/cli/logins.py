"""Defines `webbench login`, which saves a login, and reads the saved logins that a run names."""

import json
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evaluation.cli import options
from evaluation.cli.terminal import warn
from evaluation.core.errors import InputError, count_of

if TYPE_CHECKING:
    from evaluation.core.logins import Login
    from evaluation.core.tasks import Task


def read_login_text(path: Path | None) -> str:
    """Return the text of a file of saved logins, or "" for no file. Errors name the file, and quote no value."""
    from evaluation.core.logins import parse_logins
    from evaluation.core.text import decode_text
    from evaluation.files.tables import TextFile

    if path is None:
        return ""
    text = decode_text(TextFile.read(path).content, str(path))
    parse_logins(text, str(path))
    return text


def attach_logins(tasks: Sequence["Task"], folder: Path | None, given: "dict[str, Login]") -> list["Task"]:
    """Return the tasks, each with the login that it names: one of `given`, or else a file from `folder` on."""
    from evaluation.core.logins import parse_logins

    @cache
    def read(name: str) -> "Login":
        path = (folder or Path()) / name
        if name in given or ("" in given and not path.exists() and len(names) == 1):
            return given.get(name) or given[""]
        if login := parse_logins(read_login_text(path), str(path)).get(""):
            return login
        raise InputError("should hold one saved login", file=str(path))

    names = {task.storage_state for task in tasks if task.storage_state and not task.login}
    tasks = [
        task.model_copy(update={"login": read(task.storage_state)}) if task.storage_state in names else task
        for task in tasks
    ]
    used = {task.storage_state: task.login or given.get("") for task in tasks}
    for name, saved in used.items():
        _check_expiry(saved, f"The login {name}" if name else "The saved login")
    return tasks


def _check_expiry(saved: "Login | None", subject: str) -> None:
    try:
        if saved and (warning := saved.check_expiry()):
            warn([f"{subject} {warning}"])
    except InputError as error:
        raise InputError(f"{subject} {error.problems[0].message}") from None


async def _sign_in(url: str, cdp_url: str | None, context_options: Any) -> Any:
    """Open the page, wait until the user has signed in, and return the browser's storage state."""
    from playwright.async_api import Error

    from evaluation.browser.errors import BrowserLostError, explain
    from evaluation.browser.hosts import BrowserHost, BrowserSettings
    from evaluation.running.agent_loop import call_agent

    host = BrowserHost(BrowserSettings(cdp_url, headless=False))
    try:
        with host.using(context_options):
            async with host.open() as place:
                await (await place.context.new_page()).goto(url, wait_until="commit")
                click.echo("Sign in in the browser's window. Leave it open, and press Enter here.", err=True)
                await call_agent(os.read, 0, 1024)  # in a thread that Ctrl+C does not wait for
                return await place.context.storage_state(indexed_db=True)
    except BrowserLostError as error:
        raise click.ClickException(f"{error}\nWithout a screen, give --cdp-url.") from None
    except Error as error:
        raise click.ClickException(f"Nothing was saved: {explain(error)}") from None
    finally:
        await host.close()


@click.command()
@click.argument("url")
@click.option("--output", required=True, type=options.PATH, metavar="FILE", help="For --storage-state. Keep it secret.")
@click.option("--cdp-url", metavar="URL", help="A running browser to open the page in.")
@options.web_options
def login(url: str, output: Path, cdp_url: str | None, storage_state: Path | None, **flags: Any) -> None:
    """Open URL in a browser for you to sign in, and save its cookies and storage."""
    import asyncio

    from evaluation.core.tasks import Task
    from evaluation.running.agent_runner import CDP_SCHEMES
    from evaluation.running.web_options import WebOptions

    options.check_url(url, "URL")
    if cdp_url:
        options.check_url(cdp_url, "--cdp-url", CDP_SCHEMES)
    if not output.parent.is_dir() or output.is_dir():
        raise InputError("should be a file in a folder that exists", file=str(output))
    try:
        chosen = WebOptions.read({"harness": "login", "storage_state": read_login_text(storage_state), **flags})
    except InputError as error:
        if (problem := error.problems[0]).field not in flags:
            raise
        raise click.UsageError(f"--{problem.field} {problem.message}.") from None
    state = asyncio.run(_sign_in(url, cdp_url, chosen.for_task(Task(id="login", instruction="Sign in"))))
    if not state["cookies"] and not state["origins"]:
        raise click.ClickException("The site left no cookie and stored nothing, so there is no login to save.")
    output.touch(0o600)
    output.chmod(0o600)
    output.write_text(json.dumps(state, indent=2))
    saved = f"{count_of(len(state['cookies']), 'cookie')} and the storage of {count_of(len(state['origins']), 'site')}"
    click.echo(f"Saved {saved} in {output}. Use it with: --storage-state {output}")
