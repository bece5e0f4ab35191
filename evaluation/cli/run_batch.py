"""Holds the steps that the commands which run a batch share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from evaluation.cli.terminal import progress_bar, warn
from evaluation.core.errors import InputError
from evaluation.running.batch import Batch, PlannedAttempt, RunFolder
from evaluation.running.runner import Options, Runner, RunPlan, Site

if TYPE_CHECKING:
    from evaluation.browser.hosts import BrowserSettings
    from evaluation.llm.client import Endpoint


def read_options(runner: Runner[Options], endpoint: "Endpoint | None" = None, **flags: Any) -> Options:
    """Check flags as the site checks the runner's options. A problem is reported under its flag's name."""
    if endpoint:
        flags |= {"api_base": endpoint.bases[0], "api_key": endpoint.api_key}
    try:
        options = runner.options.read(flags)
        runner.check(options, Site())
    except InputError as error:
        name = (error.problems[0].field or "").replace("_", "-")
        flag = "--api-base or --vlm-ports" if name == "api-base" else f"--{name}"
        raise click.UsageError(f"{flag} {error.problems[0].message}.") from None
    return options


def run_batch(
    label: str,
    plan: RunPlan,
    folder: RunFolder,
    attempts: Sequence[PlannedAttempt],
    workers: "int | Sequence[BrowserSettings]",
) -> Batch:
    """Run a batch behind a progress bar, until it ends or the user stops it."""
    with progress_bar(label) as progress:
        batch = Batch(plan, folder, attempts, progress)
        batch.run(workers)
    warn(batch.warnings)
    return batch
