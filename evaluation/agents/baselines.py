"""Defines the agents that need no model: a random baseline, a keyword baseline and the oracle."""

import random
from collections.abc import Sequence

from evaluation.agents import actions
from evaluation.agents.interface import Briefing, Decision, Element, Observation
from evaluation.core.rule_schema import Move
from evaluation.core.values import contains_phrase, fold, split_words

_FIELDS = ("textbox", "password", "select", "searchbox")
_COMMON_WORDS = frozenset(
    split_words(
        "a an and are as at be by can do does find for from get go how i in into is it its me many much my of on open "
        "or page please show that the then there this to up what when which who with you your"
    )
)


def _list_usable(seen: Observation) -> list[Element]:
    return [element for element in seen.elements if element.role != "pane" and "disabled" not in element.states]


class RandomClicker:
    """Clicks a few things at random, and claims success. It is seeded by task and trial."""

    def __init__(self, briefing: Briefing) -> None:
        self._random = random.Random(f"{briefing.task_id} {briefing.trial}")
        self._clicks_left = min(self._random.randint(1, 4), briefing.max_steps - 1)

    async def act(self, observation: Observation) -> Decision:
        choices = [element for element in _list_usable(observation) if element.role not in _FIELDS]
        if not self._clicks_left or not choices:
            return Decision([actions.Finish()], "Out of clicks.")
        self._clicks_left -= 1
        return Decision([actions.Click(element=self._random.choice(choices).number)], "A random choice.")


def _find_keywords(text: str) -> set[str]:
    return {word.removesuffix("s") for word in split_words(text) if word not in _COMMON_WORDS}


class KeywordFollower:
    """Clicks whatever is named by the task's words, searches for what the task quotes, and reads the nearest line."""

    def __init__(self, briefing: Briefing) -> None:
        self._briefing = briefing
        self._keywords = _find_keywords(briefing.instruction)
        self._unused = set(self._keywords)
        self._quoted = briefing.instruction.replace("“", '"').replace("”", '"').split('"')[1::2]
        self._steps_left = min(briefing.max_steps, 8)

    async def act(self, observation: Observation) -> Decision:
        self._steps_left -= 1
        return (self._steps_left and (self._search(observation) or self._follow(observation))) or self._end(observation)

    def _search(self, seen: Observation) -> Decision | None:
        box = next(
            (element for element in seen.elements if element.role == "textbox" and "search" in fold(element.name)), None
        )
        if not box or not self._quoted or "search" not in self._unused:
            return None
        self._unused -= {"search", *_find_keywords(self._quoted[0])}
        action = actions.Type(element=box.number, content=f"{self._quoted[0]}\n")
        return Decision([action], "The task says to search, and quotes what for.")

    def _follow(self, seen: Observation) -> Decision | None:
        def rate(element: Element) -> tuple[float, int]:
            words = _find_keywords(element.name)
            fresh = words & self._unused if element.role not in _FIELDS else set()
            return len(words & self._keywords) / len(words) if fresh else 0, len(fresh)

        best = max(_list_usable(seen), key=rate, default=None)
        if best is None or rate(best)[0] < 0.5:
            return None
        self._unused -= _find_keywords(best.name)
        return Decision([actions.Click(element=best.number)], f"“{best.name}” is the closest to the task's words.")

    def _end(self, seen: Observation) -> Decision:
        lines = [line for line in seen.text.split("\n") if any(char.isdigit() for char in line)]
        nearest = max(lines, key=lambda line: len(_find_keywords(line) & self._keywords), default="")
        covered = len(self._keywords & _find_keywords(seen.text)) >= len(self._keywords) / 2
        action = actions.Finish(answer=nearest if self._briefing.wants_answer else "", success=covered)
        return Decision([action], "Nothing else on the screen is named by the task.")


class RouteFollower:
    """Replays the task's reference route, to show that the task can be done and that its rules can be met."""

    def __init__(self, _briefing: Briefing, route: Sequence[Move]) -> None:
        self._moves = list(route)
        self._has_route = bool(route)

    async def act(self, observation: Observation) -> Decision:
        if not self._moves:
            thought = "The route ends here." if self._has_route else "The task has no reference route."
            return Decision([actions.Finish() if self._has_route else actions.GiveUp()], thought)
        move = self._moves[0]
        element = _find_named(observation.elements, move)
        if move.on and element is None:
            action = actions.Scroll() if observation.more_below else actions.GiveUp()
            return Decision([action], f"“{move.on}” is not on the screen.")
        del self._moves[0]
        number = element.number if element else None
        choices = {
            "click": actions.Click(element=number),
            "type": actions.Type(element=number, content=move.text),
            "select": actions.Select(element=number, option=move.text),
            "scroll": actions.Scroll(element=number, direction="up" if move.text == "up" else "down"),
            "answer": actions.Finish(answer=move.text),
        }
        return Decision([choices[move.do]], "The next move of the reference route.")


def _find_named(elements: Sequence[Element], move: Move) -> Element | None:
    if not move.on:
        return None
    usable = [element for element in elements if element.role != "pane" or move.do == "scroll"]
    named = [element for element in usable if contains_phrase(element.name, move.on) or element.name == move.on]
    wants_field = move.do in ("type", "select")
    fitting = [element for element in named if (element.role in _FIELDS) == wants_field]
    fitting = fitting or [element for element in named if element.role in ("combobox", "slider", "spinbutton")]
    return min(fitting, key=lambda element: fold(element.name) != fold(move.on), default=None)
