"""Runs a task's setup in the attempt's browser context, and leaves the page on which the agent starts."""

import asyncio
import json
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urldefrag, urljoin

import httpx2
import socksio
from playwright.async_api import Error

from evaluation.agents import actions
from evaluation.agents.baselines import RouteFollower
from evaluation.agents.interface import Briefing
from evaluation.browser.errors import PageFailedError, StartPageError, explain
from evaluation.browser.executor import ActionExecutor
from evaluation.browser.hosts import BrowserHost
from evaluation.browser.observer import Observer
from evaluation.browser.sessions import Session
from evaluation.browser.task_scripts import ScriptError, run_script, write_call
from evaluation.core.errors import printable
from evaluation.core.setup_schema import SetupRequest, SetupRoute, SetupScript, SetupStep, fill_trial
from evaluation.core.text import fix_strings
from evaluation.network.cookies import describe_cookie, fill_jar

SETUP_TIMEOUT_S = 120.0  # for all of a task's steps together
_LONGEST_INSTRUCTION = 100_000
_MOST_SCROLLS = 50  # in search of the elements that one route names


class SetupError(Exception):
    """The task's setup failed, so the agent never began. The message can quote the setup, which may be hidden."""


@dataclass
class SetupRunner:
    """Runs the steps of one attempt's setup."""

    host: BrowserHost
    session: Session
    briefing: Briefing
    instruction: str = ""  # set if a script gave one
    _is_on_start_page: bool = False

    async def run(self, steps: list[SetupStep]) -> None:
        """Run the steps, and leave no trace of them in the session. Open the start page unless they ended there."""
        deadline = asyncio.get_running_loop().time() + SETUP_TIMEOUT_S
        for number, step in enumerate(steps, start=1):
            try:
                async with asyncio.timeout_at(deadline):
                    await self._run_step(step)
            except (SetupError, ScriptError, StartPageError, PageFailedError, Error, TimeoutError) as error:
                cause = f"It took over {SETUP_TIMEOUT_S:g} s" if isinstance(error, TimeoutError) else str(error)
                self.session.forget()
                cause = explain(SetupError(self.session.scrubber.scrub_text(cause)))
                raise SetupError(f"Step {number} of the task's setup failed. {cause}") from None
            self.session.forget()
        has_history = self.session.front is not None
        if not self._is_on_start_page:
            await self.session.open(self.briefing.start_url)
        if has_history:  # so that going back does not lead into the setup
            await self.session.tab.cdp.send("Page.resetNavigationHistory")

    async def _run_step(self, step: SetupStep) -> None:
        if not isinstance(step, SetupScript):  # in a script, the braces are JavaScript's
            step = type(step).model_validate(fill_trial(step.model_dump(), self.briefing.trial))
        url = urljoin(self.briefing.start_url, fill_trial(step.url or "", self.briefing.trial))
        if isinstance(step, SetupRequest):
            return await self._send(step, url)
        if step.url or not self._is_on_start_page:
            await self.session.open(url)
        self._is_on_start_page = not step.url
        return await (self._follow(step) if isinstance(step, SetupRoute) else self._evaluate(step))

    async def _send(self, step: SetupRequest, url: str) -> None:
        """Send a request from this machine, with the browser's cookies, and give the browser those that come back."""
        context = self.session.context
        fields = step.form or (step.body if isinstance(step.body, dict) else {})
        self.session.scrubber.learn_named((name, str(value)) for name, value in (step.headers | fields).items())
        is_text = isinstance(step.body, str)
        content: dict[str, Any] = {"data": step.form, "content" if is_text else "json": step.body}
        jar = fill_jar(await context.cookies())
        before = set(jar)
        try:
            async with (
                self.host.make_client(jar) as client,
                client.stream(step.verb, url, headers=step.headers, **content) as reply,
            ):
                async for _ in reply.aiter_raw():  # The app may not be done until its reply is.
                    pass
        except (httpx2.HTTPError, httpx2.InvalidURL, socksio.ProtocolError, ValueError) as error:
            raise SetupError(f"{step.verb} {step.url} failed: {explain(error)}") from None
        if not (reply.status_code in step.status if step.status else reply.status_code < 400):
            raise SetupError(f"{step.verb} {step.url} was answered with HTTP {reply.status_code}.")
        hosts = {each.url.host for each in (*reply.history, reply)}
        for gone in (describe_cookie(cookie, hosts) for cookie in before - set(jar)):
            await context.clear_cookies(name=gone["name"], domain=gone["domain"], path=gone["path"])
        added: list[Any] = [describe_cookie(cookie, hosts) for cookie in set(jar) - before]
        await context.add_cookies(added)

    async def _follow(self, step: SetupRoute) -> None:
        session = self.session
        follower = RouteFollower(self.briefing, step.moves)
        observer = Observer(session)
        for _ in range(len(step.moves) + _MOST_SCROLLS):
            seen = await observer.observe(elements=True)
            decision = await follower.act(seen)
            action = decision.actions[0]
            if isinstance(action, actions.Finish):
                return
            if isinstance(action, actions.GiveUp):
                break
            session.take_events()
            session.recorder.begin_step(0)
            if not await ActionExecutor(session, observer, seen).perform(action):
                raise SetupError(" ".join(note.text for note in session.take_events()) or "A move did nothing.")
        raise SetupError(decision.thought)

    async def _evaluate(self, step: SetupScript) -> None:
        tab = self.session.tab
        trial = self.briefing.trial
        await tab.page.wait_for_load_state("load", timeout=0)
        if step.on_reload:
            call = await write_call(tab, step.script, trial)
            is_this_page = f"top === window && location.href.split('#')[0] === {json.dumps(urldefrag(tab.page.url)[0])}"
            # The timer lets the page's own handlers of the event run first.
            await tab.page.context.add_init_script(
                f"if ({is_this_page}) addEventListener('load', () => setTimeout(() => {call}));"
            )
        began = time.monotonic()
        value = (await run_script(tab, step.script, trial, SETUP_TIMEOUT_S)).get("value")
        if step.gives_instruction:
            if not isinstance(value, str) or not value.strip():
                raise SetupError(f"The script should give the instruction as text, not {printable(json.dumps(value))}.")
            self.instruction = fix_strings(value.strip()[:_LONGEST_INSTRUCTION])
        await self.session.settle(began)
