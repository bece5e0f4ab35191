"""Keeps the work that pages have under way, and tells what an action set off from what a page keeps repeating."""

import math
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

ACTION_REPEATS_S = 3.0  # What an action set off may repeat for this long, as a job's progress does, and be waited for.
_OTHER_REPEATS_S = 0.5
_RUNS_OF_A_POLL = 3
_SHORTEST_GAP_S = 0.04  # A burst counts as one run.
_LONGEST_GAP_S = 3.0
_DELIVERY_S = 0.05  # News of what an action did can arrive this long after the action returns.
_NEXT_LONG_POLL_S = 0.5
_MOST_WORK = 10_000


@dataclass
class _Series:
    """Holds the runs of one request, timer or message."""

    first_at: float
    last_at: float
    counted_at: float = -math.inf
    runs: int = 0
    open: int = 0
    is_poll: bool = False
    long_poll_ended_at: float = -math.inf


@dataclass
class Work:
    owner: Hashable
    series: tuple[_Series, _Series]  # These are of the same thing, and of anything of its kind.
    began_at: float
    expires_at: float
    is_awaited: bool


class PendingWork:
    """Holds work of any transport. Whatever began in the current step is awaited, unless it is a poll."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.changes = 0  # This rises whenever awaited work begins or ends.
        self._clock = clock
        self._work: dict[Hashable, Work] = {}
        self._series: dict[Hashable, _Series] = {}
        self._step_began_at = self._settled_at = -math.inf
        self._acting_until = -math.inf
        self._has_loaded = True

    @property
    def is_busy(self) -> bool:
        now = self._clock()
        return any(work.is_awaited and work.expires_at > now for work in self._work.values())

    def find(self, key: Hashable) -> Work | None:
        return self._work.get(key)

    def begin_step(self) -> None:
        """Note that an action begins. Nothing that is already under way, such as a long poll, is awaited any more."""
        self._step_began_at = now = self._clock()
        self._acting_until = math.inf
        self._has_loaded = False
        for key, work in list(self._work.items()):
            work.is_awaited = False
            if work.expires_at <= now:
                self._remove(key, work.expires_at)
        # What ended with the last action starts afresh, since this action may do the same.
        self._series = {
            name: series
            for name, series in self._series.items()
            if series.open
            or (now - series.last_at < _LONGEST_GAP_S and (series.is_poll or series.last_at > self._settled_at))
        }

    def note_acted(self) -> None:
        self._acting_until = min(self._acting_until, self._clock() + _DELIVERY_S)

    def note_loaded(self) -> None:
        """Note that a tab has a new page. What a page repeats as it loads is most often a clock or a poll."""
        self._has_loaded = True
        self._acting_until = -math.inf

    def note_settled(self, *, gave_up: bool) -> None:
        """End the wait. If the page never became quiet, all that kept recurring is a poll, even if it varied."""
        self._settled_at = self._clock()
        for work in self._work.values():
            work.is_awaited = False
        for series in self._series.values():
            is_recurring = series.runs >= _RUNS_OF_A_POLL and self._settled_at - series.last_at < _LONGEST_GAP_S
            series.is_poll |= gave_up and is_recurring

    def begin(
        self,
        key: Hashable,
        owner: Hashable,
        name: Hashable,
        kind: Hashable,
        *,
        delay_s: float = 0,
        lasts_s: float = math.inf,
        repeats: bool = False,
    ) -> bool:
        """Add work, and return whether it is awaited.

        `name` is the same when the work is repeated exactly, and `kind` when it is repeated with other arguments.
        It is due after `delay_s`, and is awaited until `end` or for `lasts_s`. With `repeats` it is an interval.
        """
        now = self._clock()
        self._remove(key, now)
        if len(self._work) >= _MOST_WORK:
            return False
        same, alike = self._continue(("name", name), now), self._continue(("kind", kind), now)
        is_prompted = same.first_at >= self._step_began_at and not self._has_loaded
        left_s = same.first_at + (ACTION_REPEATS_S if is_prompted else _OTHER_REPEATS_S) - now
        same.is_poll |= (repeats or same.runs >= _RUNS_OF_A_POLL) and delay_s > left_s
        # An action can do just what a poll does, as a Refresh button would.
        is_awaited = now < self._acting_until or not (same.is_poll or alike.is_poll)
        is_awaited &= now - alike.long_poll_ended_at > _NEXT_LONG_POLL_S
        if repeats:
            is_awaited &= not same.is_poll
            lasts_s = left_s
        self._work[key] = Work(owner, (same, alike), now, now + lasts_s, is_awaited)
        self.changes += is_awaited
        return is_awaited

    def _continue(self, name: Hashable, now: float) -> _Series:
        series = self._series.get(name)
        if series is None or (not series.open and now - series.last_at > _LONGEST_GAP_S):
            series = self._series[name] = _Series(now, now)
        if now - series.counted_at > _SHORTEST_GAP_S:
            series.runs += 1
            series.counted_at = now
        series.last_at = now
        series.open += 1
        return series

    def prolong(self, key: Hashable, lasts_s: float) -> None:
        """Wait for this work for `lasts_s` from now, instead of for as long as was said before."""
        if work := self._work.get(key):
            work.expires_at = self._clock() + lasts_s

    def end(self, key: Hashable) -> Work | None:
        work = self._remove(key, self._clock())
        self.changes += bool(work and work.is_awaited)
        return work

    def note_long_poll(self, work: Work) -> None:
        """Note that a long poll has been answered, so that the one which takes its place is not awaited."""
        work.series[1].long_poll_ended_at = self._clock()

    def _remove(self, key: Hashable, ended_at: float) -> Work | None:
        work = self._work.pop(key, None)
        for series in work.series if work else ():
            series.open -= 1
            series.last_at = max(series.last_at, ended_at)
        return work

    def drop(self, is_gone: Callable[[Hashable], bool]) -> None:
        """Forget the work of the owners that are gone."""
        for key in [key for key, work in self._work.items() if is_gone(work.owner)]:
            self._remove(key, self._clock())
