"""Runs one attempt, from a clean browser context to its evidence. Whatever goes wrong, it ends in a result."""

import asyncio
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl

from playwright.async_api import Error

from evaluation.agents.interface import AgentKind, AgentOptions, Briefing
from evaluation.browser.errors import BrowserLostError, PageFailedError, StartPageError, explain, unless_hung
from evaluation.browser.hosts import Place
from evaluation.browser.local_pages import serve_folder
from evaluation.browser.observer import Observer
from evaluation.browser.page_text import summarise
from evaluation.browser.remote import read_token
from evaluation.browser.sessions import LOAD_TIMEOUT_S, Session
from evaluation.core.errors import InputError
from evaluation.core.evidence import SETUP_FAILED, Ending
from evaluation.core.secrets import SecretScrubber
from evaluation.core.tasks import Protocol, Task
from evaluation.core.traffic import split_url
from evaluation.files.packaged_sites import find_site
from evaluation.llm.client import ModelError
from evaluation.llm.usage import Model
from evaluation.running.agent_loop import AgentError, call_agent, run_steps
from evaluation.running.external_agent import Watcher, run_command
from evaluation.running.recorder import StepRecorder
from evaluation.running.runner import Fault, Resources, RunResult
from evaluation.running.setup import SetupError, SetupRunner
from evaluation.running.task_checks import TaskChecks, TaskEndedError

_CLOSING_ACTIONS = ("finished", "call_user")


async def run_agent(
    agent: AgentKind, options: AgentOptions, task: Task, max_steps: int, resources: Resources
) -> RunResult:
    """Run an agent on a task in a clean browser context, and return the evidence with every known secret removed."""
    host = resources.browser
    client = resources.model
    cdp_url = host.settings.cdp_url or ""
    in_url = [value for _, value in parse_qsl(split_url(cdp_url).query) if len(value) >= 8]
    known = [client.endpoint.api_key if client else "", *read_token(cdp_url).values(), *in_url, *task.list_secrets()]
    scrubber = SecretScrubber(known, spared=task.start_url or "")
    recorder = StepRecorder(scrubber, Model(client) if client else None, resources.on_step)
    seen = task.without_reference()
    briefing = Briefing(
        task_id=seen.id,
        trial=resources.trial,
        instruction=seen.instruction,
        start_url=seen.start_url or "",
        manual=seen.manual,
        wants_answer=seen.protocol in (None, Protocol.III),
        max_steps=max_steps,
        model=recorder.model,
        options=options,
        files={name: file.decode() for name, file in seen.files.items()},
    )
    fault = None
    try:
        async with host.open(shared=bool(agent.command)) as place, AsyncExitStack() as stack:
            await _serve_packaged_site(stack, place, briefing.start_url)
            await _Attempt(agent, briefing, task, place, recorder, resources).run()
    except BrowserLostError as error:
        recorder.crash = str(error)
        fault = Fault.BROWSER
        await host.close()
    except StartPageError as error:
        recorder.crash = str(error)
        fault = Fault.START_PAGE
    except SetupError as error:
        recorder.crash = str(error)
        fault = Fault.SETUP
    except ModelError as error:
        recorder.crash = str(error)
        fault = None if error.is_final else Fault.MODEL
    except (PageFailedError, AgentError, InputError) as error:
        recorder.crash = str(error)
    if recorder.crash is not None:
        recorder.ending = None
    evidence, transcript = await asyncio.to_thread(recorder.close)
    if agent.spends_nothing:
        evidence = evidence.model_copy(update={"input_tokens": 0, "output_tokens": 0})
    if fault is Fault.SETUP:
        evidence = evidence.model_copy(update={"outage": SETUP_FAILED})
    seen = seen.model_copy(update={"instruction": recorder.instruction or seen.instruction})
    cleaned = {name: scrubber.clean_text(getattr(seen, name) or "") for name in ("instruction", "manual", "start_url")}
    used = {shot.file for shot in evidence.trajectory.screenshots} if evidence.trajectory else set()
    images = {name: image for name, image in recorder.images.items() if name in used}
    return RunResult(
        evidence,
        images=images,
        transcript=transcript,
        fault=fault,
        began=bool(recorder.images),
        shown_task=seen.model_copy(update=cleaned),
    )


async def _serve_packaged_site(stack: AsyncExitStack, place: Place, start_url: str) -> None:
    if site := find_site(start_url):
        try:
            root = site.find_root()
        except InputError as error:
            raise StartPageError(str(error)) from None
        for context in (place.context, *place.also_watched):
            await stack.enter_async_context(serve_folder(context, site.host, root))


@dataclass
class _Attempt:
    """Runs the part of an attempt that happens while its browser context is open."""

    agent: AgentKind
    briefing: Briefing
    task: Task
    place: Place
    recorder: StepRecorder
    resources: Resources

    async def run(self) -> None:
        recorder = self.recorder
        session = Session(self.place.context, recorder.scrubber, self.resources.browser.settings.scale)
        watcher = Watcher(session, recorder, self.resources.browser.settings) if self.agent.command else None
        checks = TaskChecks(session, self.task.reference, self.briefing.trial)
        capture = None
        try:
            async with unless_hung():
                for context in (self.place.context, *self.place.also_watched):
                    await session.watch(context)
                    await session.secret_fields.watch(context)
                    if watcher:
                        await watcher.watch(context)
            await self._set_up(session)
            await checks.compile()
            await self._run_in_time(session, watcher, checks)
            await self._record_last_page(session, watched=watcher is not None)
            recorder.add_events(session.take_events())
            capture = await session.recorder.finish()  # what the task's own scripts send is not the agent's
            recorder.script_values, has_ended = await checks.read_last()
            recorder.ending = Ending.FINISHED if has_ended else recorder.ending
            session.take_events()
        except Exception as error:
            if await session.is_lost():
                raise BrowserLostError("The browser went away in mid-attempt.") from None
            if isinstance(error, Error):
                raise PageFailedError(f"The page failed: {explain(error)}") from None
            raise
        finally:
            recorder.add_events(session.take_events())
            session.close()
            await session.secret_fields.close()
            if watcher:
                await watcher.close()
            recorder.capture = capture or await session.recorder.finish()

    async def _set_up(self, session: Session) -> None:
        """Run the task's setup, if it has one, and open the start page."""
        setup = SetupRunner(self.resources.browser, session, self.briefing)
        await setup.run(self.task.reference.setup)
        if setup.instruction:
            self.recorder.instruction = setup.instruction
            self.briefing = replace(self.briefing, instruction=setup.instruction)

    async def _run_in_time(self, session: Session, watcher: Watcher | None, checks: TaskChecks) -> None:
        kind = self.agent
        briefing = self.briefing
        began = time.monotonic()
        polling = asyncio.create_task(checks.poll()) if watcher else None
        try:
            async with asyncio.timeout(self.resources.plan.time_limit_s):
                if watcher:
                    model_name = await self.resources.model.find_model() if self.resources.model else ""
                    await run_command(kind.command, briefing, model_name, self.place, watcher, self.recorder)
                else:
                    assert kind.make
                    route = [self.task.reference.route] if kind.is_ceiling else []
                    agent = await call_agent(kind.make, briefing, *route)
                    await run_steps(checks.limit(agent), session, self.recorder, briefing, kind.needs_elements)
        except TaskEndedError:
            self.recorder.ending = Ending.FINISHED
        except TimeoutError:
            if self.recorder.model and self.recorder.model.went_silent:
                raise ModelError("The model's endpoint gave no reply before the time ran out") from None
            self.recorder.ending = Ending.TIME_LIMIT
        finally:
            self.recorder.duration_s = round(time.monotonic() - began, 3)
            if polling:
                polling.cancel()

    async def _record_last_page(self, session: Session, *, watched: bool) -> None:
        """Record the last page, which rules read. Take a screenshot too, unless the last step has one of that page."""
        recorder = self.recorder
        if await session.is_lost():
            raise BrowserLostError
        if watched and (session.front is None or session.lost_front):
            return  # the agent's tab closed with it, so the watcher's last record is kept
        if watched:
            await session.settle(time.monotonic())
        last = recorder.steps[-1].actions if recorder.steps else []
        # A page that is stuck when time runs out does not turn that ending into a crash.
        with suppress(*(() if recorder.ending is Ending.FINISHED else (PageFailedError,))):
            if session.tab.loading:
                await session.settle(time.monotonic() - LOAD_TIMEOUT_S)
            if len(last) != 1 or last[0].name not in _CLOSING_ACTIONS:
                recorder.last_screenshot = recorder.keep_screenshot(
                    (await Observer(session).observe(elements=False)).screenshot
                )
            async with unless_hung():
                summary = await summarise(session.tab, whole=True)
            recorder.final_url = session.tab.page.url
            recorder.blocked = session.is_blocked(session.tab, summary)
            recorder.page_text = summary.text if summary.was_read else None  # no rule may take it for an empty page
