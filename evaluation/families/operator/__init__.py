"""open-operator-evals and WebVoyager: a question, a trajectory, an answer and a judge, over several trials."""

from evaluation.core.tasks import Task
from evaluation.families.operator import metrics, readers, schema, scorer, tasks
from evaluation.family import Facet, Family
from evaluation.files.task_files import read_exclusions
from evaluation.layouts.browser_use import BROWSER_USE
from evaluation.layouts.catalogue import TRAJECTORY_LAYOUTS
from evaluation.layouts.native import NATIVE
from evaluation.layouts.webvoyager import WEBVOYAGER_LAYOUT
from evaluation.scoring.base import REPORTED
from evaluation.scoring.judges.catalogue import JUDGES
from evaluation.scoring.rules.scorer import RULES
from evaluation.stats.trajectory_summaries import CURVES

_PUBLISHED_STEP_LIMIT = 20

OPERATOR = Family(
    name="operator",
    title="Operator",
    layouts=(readers.LAYOUT, WEBVOYAGER_LAYOUT, BROWSER_USE, NATIVE),
    shared_layouts=TRAJECTORY_LAYOUTS,
    facets=(Facet("site", "Site"), Facet("level", "Level")),
    metrics=metrics.METRICS,
    columns=metrics.COLUMNS,
    curves=CURVES,
    published=metrics.PUBLISHED_SCORE,
    scorers=(REPORTED, scorer.EXACT_ANSWER, RULES, *JUDGES),
    task_type=Task,
    task_columns=schema.TASK_COLUMNS,
    task_parts=("answer", "rules", "route", "domains"),
    match_id=tasks.match_id,
    read_tasks=tasks.read_tasks,
    write_task=tasks.write_task,
    read_exclusions=read_exclusions,
    sources=tasks.SOURCES,
    summarise=metrics.summarise,
    step_limit=lambda _task: _PUBLISHED_STEP_LIMIT,
    assumed_step_limit=_PUBLISHED_STEP_LIMIT,
)
