"""Runs an agent that is a program and drives the browser itself, and records its steps. See docs/agents.md."""

import asyncio
import base64
import json
import os
import tempfile
import time
from collections.abc import Coroutine, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Annotated, Any

from playwright.async_api import BrowserContext, Error, Page
from pydantic import BaseModel, BeforeValidator

from evaluation.agents.interface import Briefing
from evaluation.browser.hooks import Hooks
from evaluation.browser.hosts import BrowserSettings, Place, without_settings
from evaluation.browser.page_text import summarise
from evaluation.browser.sessions import Session
from evaluation.browser.tabs import Tab, read_report
from evaluation.browser.viewport import ViewportKeeper
from evaluation.core.evidence import Action, Ending, Mark, Note, Step
from evaluation.core.limits import MAX_STEPS
from evaluation.core.redaction import REDACTED
from evaluation.core.text import fix_strings
from evaluation.llm.messages import as_text
from evaluation.llm.relay import Relay, open_relay
from evaluation.running.agent_loop import AgentError
from evaluation.running.recorder import StepRecorder
from evaluation.running.subprocesses import run_child_process

_POLL_S = 0.25
_CAUSED_WITHIN_S = 1.0
_NAMES = {"right_click": "right_single", "press": "hotkey"}
_TEXT_ARGUMENTS = {"type": "content", "press": "key", "scroll": "direction"}


class _Input(Mark):
    target: str = ""
    node: float | None = None  # tells one element from another
    secret: bool = False


class Watcher:
    def __init__(self, session: Session, recorder: StepRecorder, settings: BrowserSettings) -> None:
        self._session = session
        self._recorder = recorder
        self._frames: dict[Tab, bytes] = {}  # each tab's latest screen
        self._tasks: set[asyncio.Task[Any]] = set()
        self._last: tuple[_Input | None, float] = (None, 0.0)
        self._hooks = Hooks()
        self.recording = False
        self.viewport = {"width": settings.width, "height": settings.height, "scale": settings.scale}
        session.on_tab = lambda tab: self._spawn(self._start_screencast(tab))
        session.recorder.on_navigation = self._note_navigation
        session.targets.every_context = True  # The agent may make contexts of its own.
        ViewportKeeper(session.targets, settings.width, settings.height, settings.scale)

    async def watch(self, context: BrowserContext) -> None:
        await self._hooks.add(context, "inputs", "webbenchReport", self._note_input)

    async def close(self) -> None:
        self.recording = False
        for task in self._tasks:
            task.cancel()
        await self._hooks.remove()

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        async def run() -> None:
            with suppress(Error):
                await work

        self._tasks.add(task := asyncio.create_task(run()))
        task.add_done_callback(self._tasks.discard)

    async def _start_screencast(self, tab: Tab) -> None:
        """Keep a tab's latest frame from a screencast.

        A screencast is passive, whereas screenshots of our own could disturb the agent's.
        """

        def keep(frame: dict[str, Any]) -> None:
            self._frames[tab] = base64.b64decode(frame["data"])
            self._spawn(tab.cdp.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]}))

        tab.cdp.on("Page.screencastFrame", keep)
        while tab not in self._frames and tab in self._session.tabs:
            with suppress(Error):  # it is refused while the tab is between pages
                await tab.cdp.send("Page.stopScreencast")
                await tab.cdp.send("Page.startScreencast", {"format": "png"})
            await asyncio.sleep(_POLL_S)

    async def poll_front_page(self, max_steps: int) -> None:
        """Record the front page repeatedly, until the agent exceeds its steps.

        Pages in a context of the agent's own close when it exits, so each must be recorded before then.
        """
        while len(self._recorder.steps) <= max_steps:
            with suppress(TimeoutError):
                if (tab := self._session.front) and not self._session.lost_front:
                    summary = await asyncio.wait_for(summarise(tab, whole=True), 2)
                    if summary.was_read and tab in self._session.tabs and tab.page.url != "about:blank":
                        self._recorder.final_url = tab.page.url
                        self._recorder.page_text = summary.text
                        self._recorder.blocked = self._session.is_blocked(tab, summary)
                        self._recorder.last_screenshot = self._recorder.keep_screenshot(self._frames.get(tab))
            await asyncio.sleep(_POLL_S)

    def _note_navigation(self, tab_id: str, url: str, referrer: str) -> None:
        """Record a `navigate` step for a navigation that has no referrer and that no page asked for."""
        tabs = self._session.tabs
        tab = next((tab for tab in tabs if tab.id == tab_id), None)
        # A new tab's first page may have been asked for by any other.
        is_asked_for = any(time.monotonic() - each.asked_at < _CAUSED_WITHIN_S for each in ([tab] if tab else tabs))
        if self.recording and not referrer and not is_asked_for:
            self._add(tab, None, Action(name="navigate", arguments={"url": fix_strings(url)}))

    def _find_tab(self, page: Page) -> Tab | None:
        return next((tab for tab in self._session.tabs if tab.page is page), None)

    def _note_input(self, source: dict[str, Any], report: Any) -> None:
        if self.recording and (given := read_report(report, _Input)):
            tab = self._find_tab(source["page"])
            self._add_input(tab, source["page"].url, given)

    def _add_input(self, tab: Tab | None, url: str, given: _Input) -> None:
        text = REDACTED if given.secret else given.text[:2000]
        arguments: dict[str, Any] = {_TEXT_ARGUMENTS[given.kind]: text} if given.kind in _TEXT_ARGUMENTS else {}
        arguments |= {"target": given.target[:80]} if given.target else {}
        mark = Mark(**given.model_dump(exclude={"target", "node", "secret"}) | {"text": text})
        action = Action(name=_NAMES.get(given.kind, given.kind), arguments=arguments, mark=mark)
        last, last_at = self._last
        same_node = last is not None and last.node == given.node
        # Keystrokes in one field, with the click that focused it, are one step; so is one turn of the wheel.
        typing_on = given.kind == "type" and last is not None and last.kind in ("type", "click") and same_node
        if typing_on or (given.kind == "scroll" and last is not None and last.kind == "scroll" and _is_recent(last_at)):
            self._recorder.amend_step(actions=[action])
            self._last = (given, time.monotonic())
        else:
            self._add(tab, given, action, url)

    def _add(self, tab: Tab | None, given: _Input | None, action: Action, url: str = "") -> None:
        recorder = self._recorder
        if len(recorder.steps) >= MAX_STEPS:
            return
        self._session.secret_fields.learn()
        recorder.add_events(self._session.take_events())
        screenshot = None
        if tab:
            self._session.front = tab
            self._session.lost_front = False
            screenshot = recorder.keep_screenshot(self._frames.get(tab))
            url = tab.page.url
        recorder.add_step(Step(url=url, actions=[action], screenshot=screenshot, blocked=recorder.blocked))
        self._session.recorder.begin_step(len(recorder.steps))
        self._last = (given, time.monotonic())


def _is_recent(moment: float) -> bool:
    return time.monotonic() - moment < _CAUSED_WITHIN_S / 2


_KEPT_OUTPUT_BYTES = 200_000
_LONGEST_ANSWER = 20_000


def _flatten(answer: Any) -> str:
    return ", ".join(map(as_text, answer)) if isinstance(answer, list) else "" if answer is None else as_text(answer)


class _Report(BaseModel):
    answer: Annotated[str, BeforeValidator(_flatten)]
    success: bool | None = None


async def run_command(
    command: Sequence[str], briefing: Briefing, model_name: str, place: Place, watcher: Watcher, recorder: StepRecorder
) -> None:
    with ExitStack() as stack:
        relay = stack.enter_context(open_relay(briefing.model)) if briefing.model else None
        stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        described = _describe_briefing(briefing, model_name, place, relay)
        described |= {"viewport": watcher.viewport, "files": _write_files(stack, briefing)}
        stdin.write(json.dumps(described).encode() + b"\n")
        stdin.seek(0)
        environment = without_settings()
        if relay:
            environment |= {"OPENAI_BASE_URL": relay.api_base, "OPENAI_API_KEY": relay.api_key}
            recorder.scrubber.learn(relay.api_key)
        watcher.recording = True
        try:
            async with run_child_process(
                command, stdin=stdin, stdout=stdout, stderr=stderr, env=environment
            ) as process:
                waits = [
                    asyncio.create_task(process.wait()),
                    asyncio.create_task(watcher.poll_front_page(briefing.max_steps)),
                ]
                stack.callback(waits[1].cancel)
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
                exit_code = process.returncode
                waits[1].cancel()
        finally:
            output, errors = _read_tail(stdout), _read_tail(stderr)
            recorder.logs += [
                Note(label=label, text=text) for label, text in (("stdout", output), ("stderr", errors)) if text
            ]
    if len(recorder.steps) > briefing.max_steps:
        recorder.ending = Ending.STEP_LIMIT
    elif relay and relay.failure:
        raise relay.failure
    elif exit_code:
        last_lines = "\n".join(errors.splitlines()[-30:])
        raise AgentError(f"The command ended with code {exit_code}.\n{last_lines}".strip())
    else:
        _read_answer(output, recorder)


def _describe_briefing(briefing: Briefing, model_name: str, place: Place, relay: Relay | None) -> dict[str, Any]:
    told = ("task_id", "trial", "instruction", "start_url", "manual", "wants_answer", "max_steps")
    model = {"name": model_name, "api_base": relay.api_base, "api_key": relay.api_key} if relay else None
    browser = {"cdp_url": place.cdp_url, "cdp_headers": place.cdp_headers}
    return {"format": 1, **browser, **{name: getattr(briefing, name) for name in told}} | {
        "model": model,
        "vision": briefing.options.vision,
    }


def _write_files(stack: ExitStack, briefing: Briefing) -> dict[str, str]:
    """Write the task's files to a folder that lasts as long as the stack, and return their paths by name."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="webbench-", ignore_cleanup_errors=True)))
    for name, content in briefing.files.items():
        (folder / name).write_bytes(content)
    return {name: str(folder / name) for name in briefing.files}


def _read_tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_OUTPUT_BYTES))
    return file.read().decode(errors="replace").replace("\0", "").strip()


def _read_answer(output: str, recorder: StepRecorder) -> None:
    """Record the agent's answer from the last line that is a report, or else from the last line as it is."""
    lines = output.split("\n")
    report = next((found for line in reversed(lines) if (found := read_report(line, _Report))), None)
    recorder.ending = Ending.FINISHED
    recorder.answer = (report.answer if report else lines[-1])[:_LONGEST_ANSWER]
    recorder.claimed_success = report.success if report else None
