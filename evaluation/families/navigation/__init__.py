"""WebRetriever: reach the page that a task describes, with the site's requests as evidence."""

from evaluation.families.base import Facet, Family
from evaluation.families.navigation import metrics, schema, task_files
from evaluation.judges.catalogue import JUDGES
from evaluation.layouts.catalogue import TRAJECTORY_LAYOUTS
from evaluation.layouts.mind2web import MIND2WEB
from evaluation.layouts.webretriever import WEBRETRIEVER
from evaluation.rules.scorer import RULES
from evaluation.scorers import REPORTED
from evaluation.task_rows import read_exclusions
from evaluation.tasks import Task
from evaluation.trajectory_summaries import CURVES

NAVIGATION = Family(
    name="navigation",
    title="Navigation",
    layouts=(WEBRETRIEVER, MIND2WEB),
    shared_layouts=TRAJECTORY_LAYOUTS,
    facets=(Facet("level", "Level"), Facet("protocol", "Protocol"), Facet("site", "Site")),
    metrics=metrics.METRICS,
    columns=metrics.COLUMNS,
    curves=CURVES,
    published=metrics.PUBLISHED_SCORE,
    scorers=(RULES, *JUDGES, REPORTED),
    task_type=Task,
    task_columns=schema.TASK_COLUMNS,
    task_parts=("answer", "rules", "route", "domains", "key_points", "manual", "reference_length", "index"),
    match_id=str.casefold,
    read_tasks=task_files.read_tasks,
    write_task=task_files.write_task,
    read_exclusions=read_exclusions,
    sources=(),
    summarise=metrics.summarise,
    step_limit=task_files.find_step_limit,
)
