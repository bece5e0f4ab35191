"""Reads many entries' outcomes as arrays, over all of a version's tasks or some of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.core.tasks import ALL_CASES
from evaluation.stats.columns import Columns, pack_outcomes
from leaderboard.boards.selectors.rankings import weigh_selection
from leaderboard.database.rows import read_binary
from leaderboard.models import PackedOutcomes, Standing, SuiteVersion
from leaderboard.suites.selectors.versions import TaskFacets, read_sizes

_AT_ONCE = 50


@dataclass(frozen=True)
class TaskSubset:
    """Holds the tasks that pass a board's filters, and how many unscorable tasks pass them too."""

    task_ids: tuple[str, ...]
    positions: tuple[int, ...]  # among the version's tasks
    weights: tuple[float, ...]
    cases: int  # in all, or the number of tasks if they have none
    unscorable: int

    @classmethod
    def of(cls, version: SuiteVersion, facets: TaskFacets, task_ids: Sequence[str], unscorable: int) -> "TaskSubset":
        sizes = read_sizes(version)
        positions = {key: position for position, key in enumerate(facets)}
        return cls(
            tuple(task_ids),
            tuple(positions[key] for key in task_ids),
            tuple(weigh_selection(task_ids, sizes, version.suite.family.metrics.read_strata(facets))),
            sum(sizes[key][ALL_CASES] for key in task_ids) if sizes else len(task_ids),
            unscorable,
        )


def read_columns(
    version: SuiteVersion, standing_ids: Sequence[int], subset: TaskSubset | None = None
) -> Iterator[tuple[int, Columns]]:
    """Yield the id and the columns of each of these standings that still exists, in no set order."""
    tasks = np.array(subset.positions) if subset else None
    for start in range(0, len(standing_ids), _AT_ONCE):
        wanted = standing_ids[start : start + _AT_ONCE]
        packed = dict(
            read_binary(PackedOutcomes.objects.filter(standing__in=wanted).values_list("standing", "content"))
        )
        # A worker of an earlier release may have stored a standing after the migration.
        for standing in Standing.objects.filter(pk__in=set(wanted) - set(packed)).only("outcome_rows").iterator(1):
            packed[standing.pk] = pack_outcomes(standing.read_outcomes())
        for pk, content in packed.items():
            yield pk, Columns.unpack(bytes(content), version.trials, tasks)
