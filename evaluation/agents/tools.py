"""Defines an agent for any model that can call tools. It acts on numbered elements."""

import asyncio
import json
from typing import Any

from pydantic import ValidationError

from evaluation.agents.interface import Briefing, Decision, Observation
from evaluation.agents.tool_prompt import KINDS, SYSTEM_PROMPT, TOOLS, describe_screen, draw_numbers
from evaluation.core.errors import InputError, explain_invalid
from evaluation.core.text import parse_json
from evaluation.llm.client import Completion, image_part
from evaluation.llm.completions import repeat_turn
from evaluation.llm.messages import as_text, message_text, tool_calls


class ToolAgent:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing = briefing
        self._turn = 0
        self._history: list[dict[str, Any]] = [
            {"role": "system", "content": SYSTEM_PROMPT.format(steps=briefing.max_steps)},
            {"role": "user", "content": briefing.as_prompt()},
        ]
        self._outcome: dict[str, Any] | None = None  # the answer to the last call, which the next screen fills in

    async def act(self, observation: Observation) -> Decision:
        assert self._briefing.model
        self._turn += 1
        if self._outcome:
            outcome = json.dumps({"url": observation.url, "events": observation.events}, ensure_ascii=False)
            self._history.append(self._outcome | {"content": outcome})
        screen: Any = f"Turn {self._turn}. The screen:\n{describe_screen(observation)}"
        if self._briefing.options.vision:
            screen = [{"type": "text", "text": screen}, image_part(await asyncio.to_thread(draw_numbers, observation))]
        messages = [*self._history, {"role": "user", "content": screen}]
        completion = await self._briefing.model.complete(messages, tools=TOOLS, tool_choice="auto")
        return self._read(completion)

    def _read(self, completion: Completion) -> Decision:
        """Return the decision in a model's reply.

        Only the first call is used, since it changes the element numbers that a second would use.
        """
        message = completion.message
        thought = completion.text or completion.refusal
        calls = tool_calls(message)
        if not calls:
            self._history.append(repeat_turn(message) | {"content": thought or "(no reply)"})
            self._outcome = {"role": "user"}
            cause = "was cut off before it called a tool" if completion.is_cut_off else "called no tool"
            return Decision(unparsed=thought, problem=f"The reply {cause}. To end the task, call finished")
        name, arguments = calls[0]
        try:
            arguments = parse_json(arguments or "{}", "arguments") if isinstance(arguments, str) else arguments or {}
            if name not in KINDS:
                raise InputError(f"There is no tool called {name}")
            decision = Decision([KINDS[name].model_validate(arguments)], thought or completion.thinking)
        except (InputError, ValidationError) as error:
            problem = error if isinstance(error, InputError) else explain_invalid(error, None)[0]
            decision = Decision(unparsed=message_text(message), problem=f"In {name}: {problem}")
        # Some providers want their own call back whole, with its id and signature.
        given = next(call for call in message["tool_calls"] if isinstance(call, dict))
        function = {"name": name, "arguments": as_text(arguments if isinstance(arguments, dict) else {})}
        call = {**given, "id": given.get("id") or f"call{self._turn:05}", "type": "function", "function": function}
        self._history.append(repeat_turn(message) | {"tool_calls": [call]})
        self._outcome = {"role": "tool", "tool_call_id": call["id"]}
        return decision
