"""VisualWebBench: one screenshot, one question and one reply, in seven subtasks."""

from evaluation.core.tasks import Task
from evaluation.families.visual import datasets, display, metrics, readers, runner, scorer, tasks, writer
from evaluation.family import Facet, Family
from evaluation.files.task_files import read_exclusions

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
    task_columns=tasks.TASK_COLUMNS,
    telling_columns=tasks.TELLING_COLUMNS,
    claims_row=tasks.claims_row,
    task_parts=("requirements", "details"),
    match_id=str.casefold,
    name_alias=tasks.name_by_place,
    read_tasks=tasks.read_tasks,
    write_task=tasks.write_task,
    read_exclusions=read_exclusions,
    read_suites=datasets.read_suites,
    explain_unscorable=scorer.explain_unscorable,
    write_result=writer.write_result,
    exhibit=display.make_exhibit,
    sources=(),
    summarise=metrics.summarise,
    runner=runner.RUNNER,
)
