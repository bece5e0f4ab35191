"""`webbench visual`."""

import math
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evaluation.cli import options
from evaluation.cli.score import show_report
from evaluation.cli.terminal import progress_bar, warn

if TYPE_CHECKING:
    from evaluation.families.visual.datasets import Dataset
    from evaluation.families.visual.run_folder import Batch
    from evaluation.llm.client import Endpoint

_FOLDER = click.Path(file_okay=False, path_type=Path)


def _read_subtasks(written: str | None) -> list[str]:
    from evaluation.families.visual.subtasks import SUBTASKS

    names = list(dict.fromkeys((written or "").casefold().replace(",", " ").split())) or list(SUBTASKS)
    if unknown := [name for name in names if name not in SUBTASKS]:
        raise click.UsageError(f"--task-types names {unknown[0]}, which is none of {', '.join(SUBTASKS)}.")
    return names


def _load(path: Path | None, subtasks: list[str], most: int | None, cache: Path | None) -> "Dataset":
    from evaluation.core.environment import read_limits
    from evaluation.core.errors import InputError
    from evaluation.families.visual.datasets import REPOSITORY, REVISION, Dataset, list_data_files
    from evaluation.files.downloads import HubDataset
    from evaluation.files.folders import Folder

    dataset = Dataset(limits := read_limits())
    if path:
        folder = Folder(path if path.is_dir() else path.parent, limits)
        dataset.add_folder(folder, list_data_files(folder) if path.is_dir() else [path.name])
        return dataset
    try:
        for name in subtasks:
            dataset.add_from_hub(
                HubDataset(REPOSITORY, REVISION), name, most and math.ceil(most / len(subtasks)), cache
            )
    except InputError as error:
        advice = "If the Hugging Face hub cannot be reached, give local files as --tasks, or try --use-sample-tasks."
        raise click.ClickException(f"{error}\n{advice}") from None
    return dataset


def _find_function(name: str) -> Callable[..., Any]:
    import pkgutil
    import sys

    from evaluation.families.visual.solvers import BASELINES

    if name in BASELINES:
        return BASELINES[name][0]
    sys.path.append(str(Path.cwd()))
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise click.UsageError(f"--agent should be {', '.join(BASELINES)} or module:function ({error}).") from None
    if not callable(function):
        raise click.UsageError(f"--agent names {name}, which is no function.")
    return function


async def _run(batch: "Batch", agent: str | None, endpoint: "Endpoint | None", workers: int) -> None:
    from dataclasses import replace

    from evaluation.families.visual.solvers import ask_function, ask_model
    from evaluation.llm.client import ModelClient, ModelError

    async with AsyncExitStack() as stack:
        answer = ask_function(_find_function(agent)) if agent else None
        if endpoint:
            answer = ask_model(client := await stack.enter_async_context(ModelClient(endpoint)))
            try:
                batch = replace(batch, settings={**batch.settings, "model": await client.find_model()})
            except ModelError as error:
                raise click.ClickException(str(error)) from None
        await batch.run(answer, workers, stack.enter_context(progress_bar("Asking")))


@click.command()
@click.option(
    "--tasks", "path", type=click.Path(exists=True, path_type=Path), metavar="PATH", help="Local Parquet or JSON Lines."
)
@click.option("--use-sample-tasks", is_flag=True, help="The starter tasks, on the practice shop.")
@click.option("--task-types", metavar="A,B", help="Only these subtasks.")
@click.option("--max-tasks", type=click.IntRange(1), metavar="N", help="In all, taken from each subtask in turn.")
@click.option("--image-cache-dir", type=_FOLDER, metavar="FOLDER", help="Where to keep what is downloaded.")
@click.option("--no-image-cache", is_flag=True, help="Keep nothing that is downloaded.")
@click.option("--save-tasks", type=_FOLDER, metavar="FOLDER", help="Only save the tasks, for a site to import.")
@click.option("--mock", is_flag=True, help="Repeat the references, to check the wiring. No board takes the results.")
@click.option("--agent", metavar="NAME", help="In place of a model: first, guess, or your own module:function.")
@options.model_options
@click.option(
    "--workers", type=click.IntRange(1, 256), default=4, show_default=True, metavar="N", help="Questions at once."
)
@click.option("--scorer", type=click.Choice(["strict", "lenient"]), default="strict", help="How choices are read.")
@click.option(
    "--output", type=_FOLDER, default="visual-results", show_default=True, metavar="FOLDER", help="A run in it goes on."
)
@options.json_option
def visual(path: Path | None, mock: bool, agent: str | None, output: Path, as_json: bool, **flags: Any) -> None:
    """Ask a vision model VisualWebBench's questions, and score its replies."""
    import asyncio

    from evaluation.core.environment import find_data_dir
    from evaluation.core.errors import count_of
    from evaluation.core.tasks import IMAGE_KEY
    from evaluation.families.visual import VISUAL, datasets, readers, run_folder, writer
    from evaluation.files.sources import open_source
    from evaluation.files.writing import write_whole
    from evaluation.pipeline.scoring import score_results
    from evaluation.practice.suites.catalogue import VISUAL_TASKS

    endpoint = options.read_endpoint(
        *(flags[name] for name in ("model", "api_base", "api_key", "vlm_ports", "model_timeout"))
    )
    if sum(map(bool, (mock, agent, endpoint, flags["save_tasks"]))) != 1:
        raise click.UsageError("Give one of --api-base or --vlm-ports, --agent, --mock and --save-tasks.")
    if path and flags["use_sample_tasks"]:
        raise click.UsageError("Give --tasks or --use-sample-tasks, not both.")
    subtasks, path = _read_subtasks(flags["task_types"]), VISUAL_TASKS if flags["use_sample_tasks"] else path
    cache = None if flags["no_image_cache"] else flags["image_cache_dir"] or find_data_dir() / "cache/visual"
    dataset = _load(path, subtasks, flags["max_tasks"], cache)
    if not (tasks := dataset.choose(subtasks, flags["max_tasks"])):
        raise click.ClickException(
            "There is no task with an answer in these subtasks. A folder needs tasks.jsonl or Parquet files."
        )
    if flags["save_tasks"]:
        dataset.save(flags["save_tasks"], tasks)
        click.echo(f"Saved {count_of(len(tasks), 'task')}. Next: webbench suite import-folder {flags['save_tasks']}")
        return
    if not mock and (blind := sum(IMAGE_KEY not in task.details for task in tasks)):
        warn([f"{count_of(blind, 'task')} will be asked with no screenshot, for want of one"])
    mode = readers.MOCK_MODE if mock else "agent" if agent else "model"
    source = "sample-tasks" if flags["use_sample_tasks"] else "local" if path else "huggingface"
    settings = {
        "mode": mode,
        "source": source,
        "hf_repo": None if path else datasets.REPOSITORY,
        "split": "test",
        "model": agent,
    }
    batch = run_folder.Batch(tasks, dataset.images, output, VISUAL.find_scorer(flags["scorer"]), settings)
    asyncio.run(_run(batch, agent, endpoint, flags["workers"]))
    with open_source(output / readers.RESULTS_FILE) as results:
        report = score_results(VISUAL, results, tasks=tasks, scorer_name=flags["scorer"])
    write_whole(output / "summary.md", writer.write_summary(report.summary, mode))
    show_report(report, as_json)
