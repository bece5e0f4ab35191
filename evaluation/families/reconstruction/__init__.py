"""WebsiteBench: rebuild a website, which is then compared with the original case by case."""

from evaluation.core.tasks import Task
from evaluation.families.reconstruction import (
    case_text,
    cases,
    metrics,
    readers,
    runner,
    scorer,
    task_folders,
    tasks,
    writer,
)
from evaluation.family import Facet, Family
from evaluation.files.task_files import read_exclusions

RECONSTRUCTION = Family(
    name="reconstruction",
    title="Reconstruction",
    layouts=(readers.HARBOR,),
    facets=(Facet("difficulty", "Difficulty"), Facet("category", "Category")),
    metrics=metrics.METRICS,
    columns=metrics.COLUMNS,
    curves=(),
    published=metrics.POOLED,
    levels=metrics.LEVEL_SCORES,
    partial_figures=("levels", "published.levels"),
    scorers=(scorer.HARBOR, scorer.ONE_DRIVER),
    task_type=Task,
    task_columns=tasks.TASK_COLUMNS,
    telling_columns=tasks.TELLING_COLUMNS,
    task_parts=("details",),
    match_id=cases.match_id,
    read_tasks=tasks.read_tasks,
    write_task=tasks.write_task,
    read_exclusions=read_exclusions,
    read_suites=task_folders.read_suites,
    explain_unscorable=cases.explain_unscorable,
    list_cases=case_text.list_outlines,
    write_result=writer.write_result,
    sources=(),
    summarise=metrics.summarise,
    runner=runner.RUNNER,
)
