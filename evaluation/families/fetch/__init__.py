"""LexBench Web Fetch: ask for one address, and check what comes back against acceptance rules."""

from evaluation.core.tasks import Task
from evaluation.families.fetch import catalogs, metrics, readers, runner, scorer, tasks, writer
from evaluation.family import Facet, Family
from evaluation.files.task_files import read_exclusions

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
    task_columns=tasks.TASK_COLUMNS,
    telling_columns=tasks.TELLING_COLUMNS,
    task_parts=("requirements", "details"),
    match_id=str.casefold,
    read_tasks=tasks.read_tasks,
    write_task=tasks.write_task,
    read_exclusions=read_exclusions,
    read_suites=catalogs.read_suites,
    explain_unscorable=scorer.explain_unscorable,
    list_requirements=scorer.list_requirements,
    write_result=writer.write_result,
    sources=(),
    summarise=metrics.summarise,
    runner=runner.RUNNER,
)
