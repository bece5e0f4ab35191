"""Defines `webbench naveval`, which filters and judges a folder of results as upstream's script does."""

import json
from pathlib import Path
from typing import Any

import click

from evaluation.cli import options
from evaluation.cli.judging import JudgeFlags, judge_options
from evaluation.cli.terminal import warn
from evaluation.core.environment import read_limits
from evaluation.core.errors import InputError, count_of
from evaluation.core.tasks import drop_retired
from evaluation.files.sources import open_source
from evaluation.files.tables import TextFile
from evaluation.pipeline.detection import detect_results
from evaluation.pipeline.reading import ResultsReader
from evaluation.scoring.judges.naveval import NAVEVAL


@click.command()
@click.option(
    "--mode",
    type=click.Choice(["filter", "eval", "both"]),
    default="eval",
    show_default=True,
    help="Filter the requests, judge, or do both.",
)
@click.option("--test-dir", required=True, type=options.PATH, metavar="DIR", help="A run's output.")
@click.option("--save-dir", type=options.PATH, metavar="DIR", help="Where the verdicts go.")
@click.option(
    "--tasks", "task_file", type=options.PATH, metavar="FILE", help="For references, and for the denominator."
)
@judge_options(max_tokens=36_384)
@options.json_option
def naveval(
    mode: str, test_dir: Path, save_dir: Path | None, task_file: Path | None, as_json: bool, **judge: Any
) -> None:
    """Filter and judge a folder of WebRetriever's results, as upstream's script does. Finished work is skipped."""
    # This loads openai, which `--help` should not wait for.
    from evaluation.families.navigation.naveval_files import NavEvalJob

    if mode != "filter" and save_dir is None:
        raise click.UsageError("Give --save-dir, for the verdicts.")
    if not test_dir.is_dir():
        raise InputError("is not a folder", file=str(test_dir))
    flags = JudgeFlags(**judge)
    limits = read_limits()
    with open_source(test_dir, limits) as source:
        family = detect_results(source)
        reader = ResultsReader(family, source, NAVEVAL.name)
        reader.check()
        file = TextFile.read(task_file, limits) if task_file else None
        tasks = drop_retired(family.tasks.load(file)) if file else reader.tasks
        warn(file.warnings if file else [])
        match = reader.fit(tasks, reader.trials)
        by_id = {task.id: task for task in tasks}
        warn(match.warnings)
        job = NavEvalJob(
            test_dir, save_dir, reader, {path: by_id[key] for path, key in match.task_ids.items()}, flags.settings
        )
        filtered = job.filter_all() if mode != "eval" and not flags.estimate else 0
        if mode != "filter":
            flags.judge_all(NAVEVAL, job.list_unjudged, job.record)

    if job.filtered_otherwise:
        kept = count_of(len(job.filtered_otherwise), "file")
        advice = "Remove each, and its verdict, to filter and judge again."
        warn([f"Kept {kept} that other rules or flags filtered, such as {min(job.filtered_otherwise)}. {advice}"])
    if mode == "filter":
        click.echo(json.dumps({"filtered": filtered}) if as_json else f"Filtered {count_of(filtered, 'attempt')}.")
        return
    attempts = len(tasks) * reader.trials
    passed = sum(job.passed.values())
    unscored = len(job.unscored)
    if as_json:
        counts = {"attempts": attempts, "passed": passed, "unscored": unscored}
        click.echo(json.dumps({"filtered": filtered, **counts, "score": passed / attempts}, indent=2))
    else:
        bound = "at least " if unscored else ""
        click.echo(f"Passed: {passed} of {attempts} ({bound}{passed / attempts:.1%}), over all tasks.")
    if unscored:
        reasons = " ".join(sorted(set(job.unscored.values()))[:3])
        raise InputError(f"Unscored: {count_of(unscored, 'attempt')}. {reasons} Run this again to retry only those")
