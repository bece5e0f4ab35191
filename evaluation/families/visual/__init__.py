"""VisualWebBench: one screenshot, one question and one reply, in seven subtasks."""

from evaluation.families.base import Facet, Family
from evaluation.families.visual import datasets, metrics, readers, runner, scorer, showing, task_files, writer
from evaluation.task_rows import read_exclusions
from evaluation.tasks import Task

VISUAL = Family(
    name="visual",
    title="Visual",
    layouts=(readers.PORT, readers.UPSTREAM),
    facets=(Facet("subtask", "Subtask"), Facet("site", "Site")),
    strata="subtask",
    metrics=metrics.METRICS,
    columns=metrics.SUBTASK_SCORES,
    part_columns=(metrics.UNREAD,),
    profile=metrics.SUBTASK_SCORES,
    partial_figures=("subtasks",),
    curves=(),
    published=metrics.ANSWERED,
    scorers=(scorer.STRICT, scorer.LENIENT),
    task_type=Task,
    task_columns=task_files.TASK_COLUMNS,
    telling_columns=task_files.TELLING_COLUMNS,
    claims_row=task_files.claims_row,
    task_parts=("requirements", "details"),
    match_id=str.casefold,
    name_alias=task_files.name_by_place,
    read_tasks=task_files.read_tasks,
    write_task=task_files.write_task,
    read_exclusions=read_exclusions,
    read_suites=datasets.read_suites,
    explain_unscorable=scorer.explain_unscorable,
    write_result=writer.write_result,
    exhibit=showing.make_exhibit,
    sources=(),
    summarise=metrics.summarise,
    runner=runner.RUNNER,
)
