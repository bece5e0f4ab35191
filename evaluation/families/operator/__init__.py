"""open-operator-evals and WebVoyager: a question, a trajectory, an answer and a judge, over several trials."""

from evaluation.families.base import Facet, Family
from evaluation.families.operator import metrics, readers, scorer, sources, task_files
from evaluation.scorers import REPORTED
from evaluation.tasks import Task

OPERATOR = Family(
    name="operator",
    title="Operator",
    layout=f"<task>/<trial>/{readers.RESULT_FILE} files (open-operator-evals)",
    facets=(Facet("site", "Site"), Facet("level", "Level")),
    metrics=metrics.METRICS,
    columns=metrics.COLUMNS,
    curves=metrics.CURVES,
    published=metrics.PUBLISHED_SCORE,
    scorers=(REPORTED, scorer.EXACT_ANSWER),
    task_type=Task,
    match_id=task_files.match_id,
    read_tasks=task_files.read_tasks,
    write_task=task_files.write_task,
    read_exclusions=task_files.read_exclusions,
    find_results=readers.find_results,
    read_result=readers.read_result,
    id_field="task.id",
    trial_field="run_id",
    verdict_field="eval",
    sources=sources.SOURCES,
    summarise=metrics.summarise,
)
