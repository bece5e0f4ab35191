"""The providers, as a site's workers run them. The policy is the site's, so that rows can be compared."""

from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING

from evaluation.core.errors import InputError
from evaluation.core.tasks import Task
from evaluation.families.fetch.providers import PROVIDERS
from evaluation.families.fetch.providers.base import Policy
from evaluation.families.fetch.providers.templates import Template, read_template
from evaluation.running.runner import Runner, RunOptions, RunResult

if TYPE_CHECKING:
    from evaluation.browser.hosts import BrowserHost


def _read_template(order: RunOptions) -> Template | None:
    if order.harness != "service":
        return None
    if not order.template.strip():
        raise InputError("is needed, to say how your service is called", field="template")
    try:
        return read_template(order.template, "template", order.api_key)
    except InputError as error:
        problem = replace(error.problems[0], file="line" if error.problems[0].line else None)
        raise InputError(f"cannot be used: {str(problem).replace('line:', 'line ', 1)}", field="template") from None


def _check(order: RunOptions) -> str | None:
    template = _read_template(order)
    return template.url if template else None


async def _make(host: "BrowserHost", order: RunOptions, task: Task) -> RunResult:
    from evaluation.families.fetch.providers.attempts import Fetcher  # only a worker loads Playwright

    assert host.settings.guard
    policy = Policy(host_limit=order.host_limit, check_references=order.check_references)
    fetcher = Fetcher(
        order.harness,
        policy,
        host.settings.guard,
        order.suite_hash,
        _read_template(order),
        order.api_key,
        order.silence,
    )
    async with aclosing(fetcher):
        return await fetcher.attempt(host, task)


RUNNER = Runner(PROVIDERS, _check, _make)
