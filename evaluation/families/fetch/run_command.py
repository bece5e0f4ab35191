"""Defines `webbench fetch run`, which fetches each task's URL into a folder."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import click

from evaluation.cli import options, practice
from evaluation.cli.logins import attach_logins, read_login_text
from evaluation.cli.run_batch import read_options, run_batch
from evaluation.cli.score import show_report
from evaluation.cli.terminal import warn
from evaluation.core.environment import read_limits
from evaluation.core.errors import InputError, count_of
from evaluation.core.evidence import Result
from evaluation.core.limits import MAX_CALLS, MIB
from evaluation.core.tasks import Task, drop_retired, hash_tasks, list_counted, name_folder
from evaluation.core.text import decode_text
from evaluation.families.fetch import FETCH
from evaluation.families.fetch.providers.base import Policy
from evaluation.families.fetch.providers.templates import read_template
from evaluation.families.fetch.runner import FetchRunner
from evaluation.families.fetch.writer import write_result
from evaluation.files.sources import open_source
from evaluation.files.tables import TextFile
from evaluation.network.guard import Guard, OpenGuard, locate, read_allowed
from evaluation.pipeline.reading import check_size
from evaluation.pipeline.scoring import score_results
from evaluation.practice.suites.catalogue import SUITES
from evaluation.running.batch import PlannedAttempt, RunFolder
from evaluation.running.runner import RunPlan, RunResult

_PRACTICE = "practice-fetch"
_UNUSED_FLAGS = {"http": ("timezone",), "extract": ("timezone",), "service": ("storage_state", "locale", "timezone")}


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _make_guard(tasks: Sequence[Task], service_url: str | None) -> Guard:
    """Return a guard like the site's that also allows what the user named: their service, and loopback tasks."""
    own = {place for task in tasks if _is_loopback((place := locate(task.start_url or ""))[0])}
    allowed = read_allowed(os.environ.get("WEBBENCH_ALLOWED_ADDRESSES", "").split(","))
    return Guard(allowed | own | ({locate(service_url)} if service_url else set()))


def _read_tasks(task_file: Path, stack: ExitStack) -> list[Task]:
    if str(task_file) == _PRACTICE and not task_file.is_file():
        return FETCH.tasks.read(SUITES[_PRACTICE].write_file(practice.open_shop(stack, 0)))
    tasks = FETCH.tasks.load(file := TextFile.read(task_file, read_limits()))
    warn(file.warnings)
    return tasks


@dataclass(frozen=True)
class _ResponseFolder(RunFolder):
    """Holds a folder for each attempt, and notes the requests that failed."""

    root: Path
    trials: int
    failures: list[str] = field(default_factory=list)
    stops_on_false_starts = False  # it cannot be resumed, and a service may fail on just the first pages

    def save(self, attempt: PlannedAttempt, result: RunResult) -> None:
        """Save an attempt under a hidden name until it is whole, so that an interrupted run can still be read."""
        parent = self.root / f"trial-{attempt.trial}" if self.trials > 1 else self.root
        name = name_folder(attempt.task.id)
        for path, content in write_result(
            Result(attempt.task, attempt.trial, "", "", result.evidence, files=result.files)
        ):
            (file := parent / f".{name}" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        (parent / f".{name}").rename(parent / name)
        if result.evidence.crash:
            self.failures.append(f"{attempt.task.id}: {result.evidence.crash}")


def _fetch(plan: RunPlan, tasks: Sequence[Task], trials: int, workers: int, output: Path) -> None:
    """Fetch every task into a new folder, which is removed again if nothing was saved in it."""
    attempts = [PlannedAttempt(task, trial) for trial in range(trials) for task in tasks]
    folder = _ResponseFolder(output, trials)
    output.mkdir(parents=True)
    try:
        batch = run_batch("Fetching", plan, folder, attempts, workers)
    finally:
        with suppress(OSError):
            output.rmdir()
    if batch.left:
        raise InputError(f"{batch.last_failure.rstrip('.')}. {batch.ran} of {count_of(len(attempts), 'attempt')} ran")
    if folder.failures:
        warn([f"{count_of(len(folder.failures), 'request')} failed, the first being {folder.failures[0]}"])


@click.command()
@click.option(
    "--tasks", "task_file", type=options.PATH, required=True, metavar="FILE", help=f"A task file, or {_PRACTICE}."
)
@click.option(
    "--provider",
    type=click.Choice(["http", "extract", "browser", "service"]),
    required=True,
    help="What fetches each page.",
)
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
@click.option(
    "--retries",
    type=click.IntRange(0, MAX_CALLS - 1),
    default=1,
    show_default=True,
    metavar="N",
    help="Of a failed call.",
)
@click.option(
    "--max-mb", type=click.IntRange(1, 256), default=32, show_default=True, metavar="N", help="Of a response."
)
@click.option("--check-references", is_flag=True, help="See that each page meets its rules before and after.")
@options.web_options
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
    **web: Any,
) -> None:
    """Fetch every task with one provider, save the responses, and score them."""
    if (provider == "service") != bool(template):
        raise click.UsageError("--template goes with --provider service, and only with it.")
    text = decode_text(TextFile.read(template).content, str(template)) if template else ""
    service = read_template(text, str(template), api_key.strip()) if template else None  # its errors name the file
    runner = FetchRunner(Policy(timeout, retries, max_mb * MIB))
    web["storage_state"] = read_login_text(web["storage_state"])
    run_options = read_options(
        runner, harness=provider, template=text, api_key=api_key, check_references=check_references, **web
    )
    unused = (name.replace("_", "-") for name in _UNUSED_FLAGS.get(provider, ()) if web[name])
    warn(f"--{name} means nothing to the provider {provider}" for name in unused)
    if output.exists() or output.is_symlink():
        raise InputError("exists already; name a new one", file=str(output))
    with ExitStack() as stack:
        listed = _read_tasks(task_file, stack)
        if not (tasks := drop_retired(listed)):
            raise InputError("has only retired tasks", file=str(task_file))
        check_size(len(tasks), trials)
        tasks = attach_logins(tasks, task_file.parent, run_options.read_logins())
        guard = OpenGuard() if run_options.proxy else _make_guard(tasks, service.url if service else None)
        plan = RunPlan(runner, run_options, guard=guard, suite_hash=hash_tasks(listed, trials), host_limit=host_limit)
        workers = concurrency or (2 if provider == "browser" or check_references else 8)
        _fetch(plan, tasks, trials, workers, output)
    click.echo(f"The responses are in {output}.", err=True)
    if not list_counted(tasks):
        warn([f"No task can be scored here. {tasks[0].unscorable_reason} A site that has the rules can score them."])
        click.echo("{}" if as_json else "", nl=as_json)
        return
    with open_source(output, read_limits()) as source:
        show_report(score_results(FETCH, source, tasks=tasks, trials=trials), as_json)
