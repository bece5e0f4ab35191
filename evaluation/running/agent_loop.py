"""Runs the loop for agents that are asked what to do at each step."""

import asyncio
import inspect
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from evaluation.agents import actions
from evaluation.agents.interface import Agent, Briefing, Decision, Observation
from evaluation.browser.executor import ActionExecutor
from evaluation.browser.observer import Observer
from evaluation.browser.sessions import Session
from evaluation.core.evidence import Ending, Note, Step
from evaluation.core.text import fix_strings
from evaluation.llm.client import ModelError
from evaluation.running.recorder import StepRecorder

SCROLLS_OF_A_LOOP = 10
_MOST_ACTIONS = 20


class AgentError(Exception):
    """The agent's own code failed."""


async def call_agent(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call an agent's function and return its result.

    Blocking code gets a thread that can be abandoned, so that a time limit holds whatever the code does.
    """
    outcome: Future[Any] = Future()

    def call() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*arguments))
            except BaseException as error:
                outcome.set_exception(AgentError("".join(traceback.format_exception(error))))

    try:
        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        threading.Thread(target=call, daemon=True).start()
        return await asyncio.wrap_future(outcome)
    except (ModelError, AgentError):
        raise
    except Exception as error:
        raise AgentError("".join(traceback.format_exception(error))) from None


def _check(decision: Any) -> Decision:
    decision = Decision([decision]) if isinstance(decision, actions.AgentAction) else decision
    listed = isinstance(decision, Decision) and isinstance(decision.actions, list | tuple)
    if not listed or not all(isinstance(action, actions.AgentAction) for action in decision.actions):
        raise AgentError(f"act() should return an action, or a Decision with a list of them, not {decision!r:.200}")
    thought, unparsed, problem = fix_strings([str(decision.thought), str(decision.unparsed), str(decision.problem)])
    return Decision(decision.actions[:_MOST_ACTIONS], thought, unparsed, problem)


async def run_steps(agent: Agent, session: Session, recorder: StepRecorder, briefing: Briefing, elements: bool) -> None:
    observer = Observer(session, briefing.files)
    screens: set[int] = set()  # These were seen since the last action that was no scroll.
    scrolls = 0
    while recorder.ending is None:
        began = time.monotonic()
        seen = await observer.observe(elements=elements)
        recorder.add_events(session.take_events())
        events = recorder.steps[-1].events if recorder.steps else []
        seen = replace(seen, events=[f"{note.label}: {note.text}" for note in events])
        recorder.last_screenshot = recorder.keep_screenshot(seen.screenshot)
        recorder.final_url = seen.url

        decision = _check(await call_agent(agent.act, seen))
        await _execute_step(decision, seen, ActionExecutor(session, observer, seen), session, recorder)
        recorder.amend_step(duration_s=round(time.monotonic() - began, 3))

        only_scrolls = decision.actions and all(isinstance(action, actions.Scroll) for action in decision.actions)
        screen = hash(seen.screenshot)
        scrolls = scrolls + 1 if only_scrolls and screen in screens else int(bool(only_scrolls))
        screens = screens | {screen} if only_scrolls else set()
        if recorder.ending is None and scrolls >= SCROLLS_OF_A_LOOP:
            recorder.ending = Ending.LOOP
        elif recorder.ending is None and len(recorder.steps) >= briefing.max_steps:
            recorder.ending = Ending.STEP_LIMIT


async def _execute_step(
    decision: Decision, seen: Observation, executor: ActionExecutor, session: Session, recorder: StepRecorder
) -> None:
    """Record a step and then execute it, in that order so that an action that hangs the page is on record."""
    recorder.add_step(
        Step(
            url=seen.url,
            thoughts=[Note(label="Thinks", text=decision.thought)] if decision.thought else [],
            actions=[executor.describe(action) for action in decision.actions],
            unparsed=decision.unparsed,
            screenshot=recorder.last_screenshot,
            blocked=seen.blocked,
        )
    )
    session.recorder.begin_step(len(recorder.steps))
    if decision.problem:
        session.note("Error", f"{decision.problem}.")
    done = []
    try:
        for action in decision.actions:
            went_well = False
            try:
                if isinstance(action, actions.Finish):
                    recorder.ending = Ending.FINISHED
                    recorder.answer = action.answer
                    recorder.claimed_success = action.success
                elif isinstance(action, actions.GiveUp):
                    recorder.ending = Ending.GAVE_UP
                    recorder.claimed_success = False
                else:
                    went_well = await executor.perform(action)
            finally:
                # It is described again, now that a password field can be recognised.
                done.append(executor.describe(action))
            if not went_well:
                break
    finally:
        recorder.amend_step(actions=done)
