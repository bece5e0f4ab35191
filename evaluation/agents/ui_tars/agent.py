"""Defines the agent that converses with a UI-TARS model."""

from typing import Any

from evaluation.agents.interface import Briefing, Decision, Observation
from evaluation.agents.ui_tars.coordinates import to_pixels
from evaluation.agents.ui_tars.grammar import list_calls, mark_points, read_reply
from evaluation.llm.client import image_part

# These are WebRetriever's sampling settings, so that runs can be compared with its results.
_SAMPLING = {"temperature": 0.7, "top_p": 1, "frequency_penalty": 1, "max_tokens": 8192}
_PROMPT = """You work a web browser by looking at screenshots of it. Each turn, choose the next move towards the task.

Reply in exactly this form, with the thought in the task's language:
Thought: what you see, and why this move comes next
Action: one call

The calls are:
{calls}

{task}"""


class UiTars:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing = briefing
        self._replies: list[str] = []
        self._screenshots: list[bytes] = []  # only the latest few

    def _build_messages(self) -> list[Any]:
        """Return the messages to send: the prompt, every earlier reply, and the screenshots of the last few turns."""
        prompt = _PROMPT.format(calls=list_calls(), task=self._briefing.as_prompt())
        messages: list[Any] = [{"role": "user", "content": prompt}]
        first_shown = len(self._replies) + 1 - len(self._screenshots)
        for turn in range(len(self._replies) + 1):
            if turn >= first_shown:
                messages.append({"role": "user", "content": [image_part(self._screenshots[turn - first_shown])]})
            if turn < len(self._replies):
                messages.append({"role": "assistant", "content": self._replies[turn]})
        return messages

    async def act(self, observation: Observation) -> Decision:
        model = self._briefing.model
        options = self._briefing.options
        assert model
        self._screenshots = [*self._screenshots, observation.screenshot][-options.history :]
        reply = (await model.complete(self._build_messages(), **_SAMPLING)).text
        self._replies.append(mark_points(reply) or "(no reply)")
        size = (observation.width, observation.height)
        return read_reply(reply, lambda numbers: to_pixels(numbers, *size, options.coordinates))
