"""LexBench Web Fetch: ask for one address, and check what comes back against acceptance rules."""

from evaluation.families.base import Facet, Family
from evaluation.families.fetch import catalogs, metrics, readers, runner, scorer, task_files, writer
from evaluation.task_rows import read_exclusions
from evaluation.tasks import Task

FETCH = Family(
    name="fetch",
    title="Fetch",
    layouts=(readers.LINES, readers.FOLDERS),
    loose_layouts=(readers.LOOSE_FILES,),
    facets=(Facet("track", "Track"), Facet("kind", "Kind"), Facet("category", "Category")),
    breaks_down_board=True,
    metrics=metrics.METRICS,
    columns=metrics.COLUMNS,
    part_columns=metrics.PART_COLUMNS,
    partial_figures=("time.passed",),  # a percentile is one attempt's time, and so names an attempt that passed
    curves=(),
    published=metrics.PASSED_OF_EVALUATED,
    scorers=(scorer.ACCEPTANCE,),
    task_type=Task,
    task_columns=task_files.TASK_COLUMNS,
    telling_columns=task_files.TELLING_COLUMNS,
    task_parts=("requirements", "details"),
    match_id=str.casefold,
    read_tasks=task_files.read_tasks,
    write_task=task_files.write_task,
    read_exclusions=read_exclusions,
    read_suites=catalogs.read_suites,
    explain_unscorable=scorer.explain_unscorable,
    list_requirements=scorer.list_requirements,
    write_result=writer.write_result,
    sources=(),
    summarise=metrics.summarise,
    runner=runner.RUNNER,
)
