"""WebsiteBench: rebuild a website, which is then compared with the original case by case."""

from evaluation.families.base import Facet, Family
from evaluation.families.reconstruction import (
    cases,
    jobs,
    metrics,
    outlines,
    runner,
    scorer,
    task_files,
    task_folders,
    writer,
)
from evaluation.task_rows import read_exclusions
from evaluation.tasks import Task

RECONSTRUCTION = Family(
    name="reconstruction",
    title="Reconstruction",
    layouts=(jobs.HARBOR,),
    facets=(Facet("difficulty", "Difficulty"), Facet("category", "Category")),
    metrics=metrics.METRICS,
    columns=metrics.COLUMNS,
    curves=(),
    published=metrics.POOLED,
    levels=metrics.LEVEL_SCORES,
    partial_figures=("levels", "published.levels"),
    scorers=(scorer.HARBOR, scorer.ONE_DRIVER),
    task_type=Task,
    task_columns=task_files.TASK_COLUMNS,
    telling_columns=task_files.TELLING_COLUMNS,
    task_parts=("details",),
    match_id=cases.match_id,
    read_tasks=task_files.read_tasks,
    write_task=task_files.write_task,
    read_exclusions=read_exclusions,
    read_suites=task_folders.read_suites,
    explain_unscorable=cases.explain_unscorable,
    list_cases=outlines.list_outlines,
    write_result=writer.write_result,
    sources=(),
    summarise=metrics.summarise,
    runner=runner.RUNNER,
)
