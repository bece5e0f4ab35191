"""One attempt, from a clean context to its evidence. Whatever goes wrong, it ends in a result."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import parse_qsl

from playwright.async_api import Error

from evaluation.agents.interface import AgentKind, AgentOptions, Briefing
from evaluation.browser.elements import read_frames
from evaluation.browser.errors import BrowserLostError, PageFailedError, StartPageError, explain, unless_hung
from evaluation.browser.hosts import BrowserHost, Place
from evaluation.browser.remote import read_token
from evaluation.browser.sessions import LOAD_TIMEOUT_S, Session
from evaluation.browser.tabs import read_script
from evaluation.core.errors import InputError
from evaluation.core.evidence import Ending, Evidence, ImageFile, Transcript
from evaluation.core.secrets import SecretScrubber
from evaluation.core.tasks import Protocol, Task
from evaluation.core.traffic import split_url
from evaluation.family import Family
from evaluation.llm.client import ModelClient, ModelError
from evaluation.llm.usage import Model
from evaluation.running.agent_loop import AgentError, call_agent, run_steps
from evaluation.running.external_agent import Watcher, run_command
from evaluation.running.recorder import LiveStep, StepRecorder

DEFAULT_TIME_LIMIT_S = 600
_CLOSING_ACTIONS = ("finished", "call_user")


@dataclass(frozen=True)
class RunSettings:
    family: Family
    agent: AgentKind
    options: AgentOptions = field(default_factory=AgentOptions)
    max_steps: int | None = None  # by default, the family's for each task
    time_limit_s: float = DEFAULT_TIME_LIMIT_S


class Fault(StrEnum):
    """What cut an attempt short, other than its agent or its pages."""

    BROWSER = "browser"
    START_PAGE = "start_page"
    MODEL = "model"


@dataclass(frozen=True)
class Played:
    task: Task  # as the agent saw it, less any secret that it turned out to hold
    evidence: Evidence
    transcript: Transcript | None
    images: dict[str, ImageFile]
    fault: Fault | None
    began: bool  # the agent was shown a page


async def run_attempt(
    host: BrowserHost,
    client: ModelClient | None,
    settings: RunSettings,
    task: Task,
    trial: int,
    on_step: Callable[[LiveStep], None] = lambda _step: None,
) -> Played:
    cdp_url = host.settings.cdp_url or ""
    in_address = [value for _, value in parse_qsl(split_url(cdp_url).query) if len(value) >= 8]
    known = [client.endpoint.api_key if client else "", *read_token(cdp_url).values(), *in_address]
    scrubber = SecretScrubber(known, spared=task.start_url or "")
    journal, fault = StepRecorder(scrubber, Model(client) if client else None, on_step), None
    try:
        async with host.open(shared=bool(settings.agent.command)) as place:
            await _Attempt(settings, task, trial, place, journal, host.settings.scale, client).play()
    except BrowserLostError as error:
        journal.crash, fault = str(error), Fault.BROWSER
        await host.close()
    except StartPageError as error:
        journal.crash, fault = str(error), Fault.START_PAGE
    except ModelError as error:
        # A request refused in mid-attempt has outgrown the model's context, which is the agent's doing.
        journal.crash, fault = str(error), None if error.status in (400, 413) and journal.steps else Fault.MODEL
    except (PageFailedError, AgentError, InputError) as error:
        journal.crash = str(error)
    if journal.crash is not None:
        journal.ending = None
    evidence, transcript = await asyncio.to_thread(journal.close)
    if settings.agent.spends_nothing:
        evidence = evidence.model_copy(update={"input_tokens": 0, "output_tokens": 0})
    seen = task.without_reference()
    cleaned = {name: scrubber.clean_text(getattr(seen, name) or "") for name in ("instruction", "manual", "start_url")}
    used = {shot.file for shot in evidence.trajectory.screenshots} if evidence.trajectory else set()
    images = {name: image for name, image in journal.images.items() if name in used}
    return Played(seen.model_copy(update=cleaned), evidence, transcript, images, fault, bool(journal.images))


@dataclass
class _Attempt:
    settings: RunSettings
    task: Task
    trial: int
    place: Place
    journal: StepRecorder
    scale: float
    client: ModelClient | None

    async def play(self) -> None:
        journal = self.journal
        session = Session(self.place.context, journal.scrubber, self.scale)
        watcher = Watcher(session, journal) if self.settings.agent.command else None
        try:
            async with unless_hung():
                for context in (self.place.context, *self.place.also_watched):
                    await session.watch(context)
                    await session.secret_fields.watch(context)
                    if watcher:
                        await watcher.watch(context)
                    else:
                        await context.add_init_script(read_script("pickers"))
            await session.open(self.task.start_url or "")
            await self._run_in_time(session, watcher)
            await self._look_once_more(session, watched=watcher is not None)
        except Exception as error:
            if await session.is_lost():
                raise BrowserLostError("The browser went away in mid-attempt.") from None
            if isinstance(error, Error):
                raise PageFailedError(f"The page failed: {explain(error)}") from None
            raise
        finally:
            journal.add_events(session.take_events())
            session.close()
            await session.secret_fields.close()
            if watcher:
                await watcher.close()
            journal.capture = await session.recorder.finish()

    async def _run_in_time(self, session: Session, watcher: Watcher | None) -> None:
        kind, briefing, began = self.settings.agent, self._brief(), time.monotonic()
        try:
            async with asyncio.timeout(self.settings.time_limit_s):
                if watcher:
                    model_name = await self.client.find_model() if self.client else ""
                    await run_command(kind.command, briefing, model_name, self.place, watcher, self.journal)
                else:
                    assert kind.make
                    agent = await call_agent(kind.make, briefing, *[self.task.reference.route] * kind.is_ceiling)
                    await run_steps(agent, session, self.journal, briefing.max_steps, kind.needs_elements)
        except TimeoutError:
            if self.journal.model and self.journal.model.went_silent:
                raise ModelError("The model's endpoint gave no reply before the time ran out") from None
            self.journal.ending = Ending.TIME_LIMIT
        finally:
            self.journal.duration_s = round(time.monotonic() - began, 3)

    def _brief(self) -> Briefing:
        seen, step_limit = self.task.without_reference(), self.settings.family.tasks.step_limit
        assert step_limit
        return Briefing(
            task_id=seen.id,
            trial=self.trial,
            instruction=seen.instruction,
            start_url=seen.start_url or "",
            manual=seen.manual,
            wants_answer=seen.protocol in (None, Protocol.III),
            max_steps=self.settings.max_steps or step_limit(seen),
            model=self.journal.model,
            options=self.settings.options,
        )

    async def _look_once_more(self, session: Session, *, watched: bool) -> None:
        """Rules read the last page. It gets a screenshot too, unless the last step has one of it."""
        journal = self.journal
        if await session.is_lost():
            raise BrowserLostError
        if watched and (session.front is None or session.lost_front):
            return  # the agent's tab closed with it, and the watcher's last look stands
        if watched:
            await session.settle(time.monotonic())
        last = journal.steps[-1].actions if journal.steps else []
        # A page that is stuck when time runs out does not turn that ending into a crash.
        with suppress(*(() if journal.ending is Ending.FINISHED else (PageFailedError,))):
            if session.tab.loading:
                await session.settle(time.monotonic() - LOAD_TIMEOUT_S)
            if len(last) != 1 or last[0].name not in _CLOSING_ACTIONS:
                journal.last_screenshot = journal.keep_screenshot((await session.observe(elements=False)).screenshot)
            async with unless_hung():
                summary = await session.tab.summarise(whole=True)
            journal.final_url, journal.blocked = session.tab.page.url, summary.blocked
            journal.page_text = f"{summary.text}\n{await read_frames(session.tab.page)}".strip()
