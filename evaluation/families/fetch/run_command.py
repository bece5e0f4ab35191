"""`webbench fetch run`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evaluation.cli import options, practice
from evaluation.cli.terminal import progress_bar, warn
from evaluation.core.limits import MAX_CALLS, MIB

if TYPE_CHECKING:
    from evaluation.core.tasks import Task
    from evaluation.families.fetch.providers.attempts import Fetcher
    from evaluation.network.guard import Guard
    from evaluation.running.runner import RunResult

_PRACTICE = "practice-fetch"


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _make_guard(tasks: Sequence["Task"], service_url: str | None) -> "Guard":
    """The site's guard, but for what the user has named: their service, and tasks on this machine."""
    from evaluation.network.guard import Guard, locate, read_allowed

    own = {place for task in tasks if _is_loopback((place := locate(task.start_url or ""))[0])}
    allowed = read_allowed(os.environ.get("WEBBENCH_ALLOWED_ADDRESSES", "").split(","))
    return Guard(allowed | own | ({locate(service_url)} if service_url else set()))


def _read_tasks(task_file: Path, stack: ExitStack) -> list["Task"]:
    from evaluation.core.environment import read_limits
    from evaluation.families.fetch import FETCH
    from evaluation.files.tables import TextFile
    from evaluation.practice.suites.catalogue import SUITES

    if str(task_file) == _PRACTICE and not task_file.is_file():
        return FETCH.tasks.read(SUITES[_PRACTICE].write_file(practice.open_shop(stack, 0)))
    return FETCH.tasks.read(TextFile.read(task_file, read_limits()))


def _fetch(fetcher: "Fetcher", tasks: Sequence["Task"], trials: int, concurrency: int, output: Path) -> None:
    import asyncio

    from evaluation.browser.errors import BrowserLostError
    from evaluation.core.errors import count_of
    from evaluation.families.fetch.providers.batches import fetch_all, save_attempt

    failures: list[str] = []
    done, total = 0, len(tasks) * trials
    with progress_bar("Fetching") as progress:

        async def keep(task: "Task", trial: int, made: "RunResult") -> None:
            nonlocal done
            await asyncio.to_thread(
                save_attempt, output / f"trial-{trial}" if trials > 1 else output, task, trial, made
            )
            failures.extend([f"{task.id}: {made.evidence.crash}"] if made.evidence.crash else [])
            progress(done := done + 1, total)

        progress(0, total)
        try:
            asyncio.run(fetch_all(fetcher, tasks, trials, concurrency, keep))
        except BrowserLostError as error:
            raise click.ClickException(str(error)) from None
        finally:
            if not done:
                with suppress(OSError):
                    output.rmdir()
    warn([f"{count_of(len(failures), 'request')} failed, the first being {failures[0]}"] if failures else [])


@click.command()
@click.option(
    "--tasks", "task_file", type=options.PATH, required=True, metavar="FILE", help=f"A task file, or {_PRACTICE}."
)
@click.option("--provider", type=click.Choice(["http", "extract", "browser", "service"]), required=True)
@click.option("--output", type=options.PATH, required=True, metavar="DIR", help="A new folder.")
@click.option("--template", type=options.PATH, metavar="FILE", help="How your service is called.")
@click.option("--api-key", default="", metavar="KEY", envvar="WEBBENCH_API_KEY", help="For the template's {key}.")
@click.option("--trials", type=options.TRIALS, default=1, metavar="N", help="How often each task is fetched.")
@click.option(
    "--concurrency", type=click.IntRange(1, 256), metavar="N", help="Attempts at once: 8, or 2 with a browser."
)
@click.option(
    "--host-limit", type=click.IntRange(1, 256), default=2, show_default=True, metavar="N", help="At one host."
)
@click.option(
    "--timeout", type=click.IntRange(1, 3600), default=45, show_default=True, metavar="SECONDS", help="A call."
)
@click.option("--retries", type=click.IntRange(0, MAX_CALLS - 1), default=1, show_default=True, metavar="N")
@click.option(
    "--max-mb", type=click.IntRange(1, 256), default=32, show_default=True, metavar="N", help="Of a response."
)
@click.option("--check-references", is_flag=True, help="See that each page meets its rules before and after.")
@options.json_option
def run(
    task_file: Path,
    provider: str,
    output: Path,
    template: Path | None,
    api_key: str,
    trials: int,
    concurrency: int | None,
    host_limit: int,
    timeout: int,
    retries: int,
    max_mb: int,
    check_references: bool,
    as_json: bool,
) -> None:
    """Fetch every task with one provider, save the responses, and score them."""
    from evaluation.cli.score import show_report
    from evaluation.core.environment import read_limits
    from evaluation.core.errors import InputError
    from evaluation.core.tasks import drop_retired, hash_tasks, list_counted
    from evaluation.core.text import decode_text
    from evaluation.families.fetch import FETCH
    from evaluation.families.fetch.providers.attempts import Fetcher
    from evaluation.families.fetch.providers.base import Policy
    from evaluation.families.fetch.providers.templates import read_template
    from evaluation.files.sources import open_source
    from evaluation.files.tables import TextFile
    from evaluation.pipeline.reading import check_size
    from evaluation.pipeline.scoring import score_results

    if (provider == "service") != bool(template):
        raise click.UsageError("--template goes with --provider service, and only with it.")
    key = options.read_key(api_key)
    service = None
    if template:
        service = read_template(decode_text(TextFile.read(template).content, str(template)), str(template), key)
    if output.exists() or output.is_symlink():
        raise InputError("exists already; name a new one", file=str(output))
    with ExitStack() as stack:
        listed = _read_tasks(task_file, stack)
        if not (tasks := drop_retired(listed)):
            raise InputError("has only retired tasks", file=str(task_file))
        check_size(len(tasks), trials)
        policy = Policy(timeout, retries, max_mb * MIB, host_limit, check_references)
        guard = _make_guard(tasks, service.url if service else None)
        output.mkdir(parents=True)
        lanes = concurrency or (2 if provider == "browser" or check_references else 8)
        _fetch(Fetcher(provider, policy, guard, hash_tasks(listed, trials), service, key), tasks, trials, lanes, output)
    click.echo(f"The responses are in {output}.", err=True)
    if not list_counted(tasks):
        warn([f"No task can be scored here. {tasks[0].unscorable_reason} A site that has the rules can score them."])
        click.echo("{}" if as_json else "", nl=as_json)
        return
    with open_source(output, read_limits()) as source:
        show_report(score_results(FETCH, source, tasks=tasks, trials=trials), as_json)
