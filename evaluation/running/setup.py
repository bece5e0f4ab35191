"""Runs a task's setup in the attempt's browser context, and leaves the page on which the agent starts."""

import asyncio
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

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
from evaluation.core.errors import InputError, printable
from evaluation.core.setup_schema import SetupRequest, SetupRoute, SetupScript, SetupStep, fill_trial
from evaluation.core.text import fix_strings
from evaluation.core.traffic import split_url
from evaluation.network.cookies import describe_cookie, fill_jar
from evaluation.network.guard import RefusedError, locate

SETUP_TIMEOUT_S = 120.0  # for all of a task's steps together
_LONGEST_INSTRUCTION = 100_000
_MOST_SCROLLS = 50  # in search of the elements that one route names
_SIGN_IN_PATH = re.compile(r"(?i)(?:[/_-](?:log|sign)[_-]?[io]n|/authorize|/sso|/sessions?/new)(?:\.\w+)?/?$")
_SIGNS_OUT = re.compile(r"(?i)(?:log|sign)[_-]?o(?:ut|ff)")
_ASSIGNS_FALSE = re.compile(r"[^=!<>]=\s*false[\s;]*$")
# A `Response` has no value as JSON, so it is described before it leaves the page.
_WITH_REPLIES = """async () => {
  const value = await %s;
  const replies = (Array.isArray(value) ? value : [value]).filter((each) => each instanceof Response);
  return {value, replies: replies.map(({url, status, redirected}) => ({url, status, redirected}))};
}"""


class SetupError(Exception):
    """The task's setup failed, so the agent never began. The message can quote the setup, which may be hidden."""


def _check_reply(step: SetupRequest, reply: httpx2.Response, start_url: str) -> None:
    """Raise `SetupError` if the app did not do what was asked, even though a redirect led to a page that loads."""
    sent = f"{step.verb} {step.url}"
    if any(each.status_code in step.status for each in reply.history):
        return
    if not (reply.status_code in step.status if step.status else reply.status_code < 400):
        raise SetupError(f"{sent} was answered with HTTP {reply.status_code}.")
    if any(each.status_code == 301 and each.request.method == "POST" for each in reply.history):
        raise SetupError(f"{sent} has moved (HTTP 301), which made it a GET. Give its new address.")
    # Only the first redirect that drops the request says what became of it.
    hop = next((pair for pair in pairwise([*reply.history, reply]) if pair[0].status_code in (302, 303)), None)
    if hop is None:
        return
    asked, target = hop[0].url, hop[1].url
    only_looks = step.verb == "GET" and (asked.path == (split_url(start_url).path or "/") or _is_sign_in(asked.path))
    leads_back = asked.path != "/" and any(split_url(each).path == asked.path for each in target.params.values())
    if (_is_sign_in(target.path) or leads_back) and not only_looks and not _SIGNS_OUT.search(asked.path):
        raise SetupError(
            f"{sent} was redirected to the sign-in page {target.path}. "
            f'Sign in first, or accept that with "status": {hop[0].status_code}.'
        )


def _is_sign_in(path: str) -> bool:
    return bool(_SIGN_IN_PATH.search(unquote(path)))


def _check_result(step: SetupScript, result: dict[str, Any]) -> None:
    """Raise `SetupError` if a script's value says that it did not work."""
    if result.get("value") is False and not _ASSIGNS_FALSE.search(step.script):
        raise SetupError("The script gave false.")
    for reply in result.get("replies", []):
        path = split_url(reply["url"]).path
        if reply["status"] >= 400:
            raise SetupError(f"The script's request to {path} was answered with HTTP {reply['status']}.")
        if reply["redirected"] and _is_sign_in(path) and not _SIGNS_OUT.search(step.script):
            raise SetupError(f"The script's request was redirected to the sign-in page {path}.")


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
            raise SetupError(f"{step.verb} {step.url} failed: {await self._explain(error)}") from None
        _check_reply(step, reply, self.briefing.start_url)
        hosts = {each.url.host for each in (*reply.history, reply)}
        for gone in (describe_cookie(cookie, hosts) for cookie in before - set(jar)):
            await context.clear_cookies(name=gone["name"], domain=gone["domain"], path=gone["path"])
        added: list[Any] = [describe_cookie(cookie, hosts) for cookie in set(jar) - before]
        await context.add_cookies(added)

    async def _explain(self, error: Exception) -> str:
        """Say why a request failed. The relay that applies the guard can only close the connection."""
        if (guard := self.host.settings.guard) and isinstance(error, httpx2.TransportError):
            with suppress(OSError, InputError):
                try:
                    await guard.admit(*locate(str(error.request.url)))
                except RefusedError as refusal:
                    return f"The address guard refused it: {refusal}."
        return explain(error)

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
        call = await write_call(tab, step.script, trial)
        if step.on_reload:
            is_this_page = f"top === window && location.href.split('#')[0] === {json.dumps(urldefrag(tab.page.url)[0])}"
            # The timer lets the page's own handlers of the event run first.
            await tab.page.context.add_init_script(
                f"if ({is_this_page}) addEventListener('load', () => setTimeout(() => {call}));"
            )
        began = time.monotonic()
        result = (await run_script(tab, _WITH_REPLIES % call, trial, SETUP_TIMEOUT_S)).get("value", {})
        _check_result(step, result)
        value = result.get("value")
        if step.gives_instruction:
            if not isinstance(value, str) or not value.strip():
                raise SetupError(f"The script should give the instruction as text, not {printable(json.dumps(value))}.")
            self.instruction = fix_strings(value.strip()[:_LONGEST_INSTRUCTION])
        await self.session.settle(began)
