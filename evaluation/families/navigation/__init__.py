"""WebRetriever: reach the page that a task describes, with the site's requests as evidence."""

from evaluation.core.tasks import Task
from evaluation.families.navigation import metrics, tasks
from evaluation.family import Facet, Family
from evaluation.files.task_files import read_exclusions
from evaluation.layouts.catalogue import TRAJECTORY_LAYOUTS
from evaluation.layouts.mind2web import MIND2WEB
from evaluation.layouts.webretriever import WEBRETRIEVER
from evaluation.scoring.base import REPORTED
from evaluation.scoring.judges.catalogue import JUDGES
from evaluation.scoring.rules.scorer import RULES
from evaluation.stats.trajectory_summaries import CURVES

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
    task_columns=tasks.TASK_COLUMNS,
    task_parts=("answer", "rules", "route", "domains", "key_points", "manual", "reference_length", "index"),
    match_id=str.casefold,
    read_tasks=tasks.read_tasks,
    write_task=tasks.write_task,
    read_exclusions=read_exclusions,
    sources=(),
    summarise=metrics.summarise,
    step_limit=tasks.find_step_limit,
)
