"""One attempt: a provider's calls under a policy, with every retry kept."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field, replace

from evaluation.browser.hosts import BrowserHost
from evaluation.core.tasks import Task
from evaluation.families.fetch.calls import make_evidence
from evaluation.families.fetch.providers.base import CallError, Policy, Ready, Returned, fail_call
from evaluation.families.fetch.providers.browser import open_browser
from evaluation.families.fetch.providers.http import open_extract, open_http
from evaluation.families.fetch.providers.http_client import Client
from evaluation.families.fetch.providers.service import open_service
from evaluation.families.fetch.providers.templates import Template
from evaluation.families.fetch.scorer import meets_rules, read_rules
from evaluation.kinds.fetch import Call, Origin, Retrieval
from evaluation.llm.silence import Silence
from evaluation.running.runner import Fault, RunResult

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 30
_WITNESSES = ("browser", "http", "extract")


@dataclass(frozen=True)
class Fetcher:
    provider: str
    policy: Policy
    client: Client
    suite_hash: str = ""
    template: Template | None = field(default=None, repr=False)
    key: str = field(default="", repr=False)
    silence: Silence = field(default_factory=Silence)  # of a team's service

    def _open(self, provider: str, host: BrowserHost) -> AbstractAsyncContextManager[Ready]:
        if provider == "browser":
            return open_browser(host, self.client, self.policy)
        if provider == "service":
            assert self.template
            return open_service(self.template, self.key, self.client)
        return (open_extract if provider == "extract" else open_http)(self.client)

    async def _call(self, provider: str, host: BrowserHost, task: Task) -> tuple[Returned, str]:
        """Also gives the provider's version."""
        async with self._open(provider, host) as ready:
            started_at, began = time.time(), time.perf_counter()
            try:
                with self.silence.waiting() if provider == "service" else nullcontext():
                    async with asyncio.timeout(self.policy.timeout_s):
                        returned = await ready.fetch(task.without_reference())
            except TimeoutError:
                returned = Returned(
                    Call(ok=False, error=f"No whole answer came within {self.policy.timeout_s:g} s."), retry_after_s=0
                )
            except CallError as error:
                failed = fail_call(str(error), error.quoted)
                returned = Returned(failed, retry_after_s=0 if error.transient else None, outage=error.outage)
            timing = {"started_at": started_at, "duration_s": time.perf_counter() - began}
        return replace(returned, call=returned.call.model_copy(update=timing)), ready.version

    async def _check_reference(self, host: BrowserHost, task: Task) -> Returned | None:
        """The first of our own clients' responses that meets the rules, else the browser's."""
        if not self.policy.check_references or task.unscorable_reason:
            return None
        rules, tried = read_rules(task), []
        for witness in _WITNESSES:
            tried.append((await self._call(witness, host, task))[0])
            if await asyncio.to_thread(meets_rules, rules, tried[-1].call):
                return tried[-1]
        return tried[0]

    async def attempt(self, host: BrowserHost, task: Task) -> RunResult:
        """The browser starts only if it is needed. Raises BrowserLostError if it is, and cannot."""
        before, calls = await self._check_reference(host, task), []
        for retries in range(self.policy.retries + 1):
            last, version = await self._call(self.provider, host, task)
            calls.append(last)
            if last.retry_after_s is None or retries == self.policy.retries:
                break
            await asyncio.sleep(min(max(last.retry_after_s, _FIRST_PAUSE_S * 2**retries), _LONGEST_PAUSE_S))
        after = await self._check_reference(host, task)
        retrieval = Retrieval(
            calls=[each.call for each in calls],
            origin=Origin(
                provider=self.provider, provider_version=version, policy=vars(self.policy), suite_hash=self.suite_hash
            ),
            before=before.call if before else None,
            after=after.call if after else None,
        )
        files = {sha256: content for each in (before, *calls, after) if each for sha256, content in each.files.items()}
        return RunResult(
            make_evidence(retrieval),
            files,
            fault=Fault.FALSE_START if last.false_start else None,
            outage=last.call.error if last.outage else "",
        )
