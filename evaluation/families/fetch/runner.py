"""Defines the runner of fetch tasks, which calls one provider for each task's URL."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from evaluation.core.errors import InputError
from evaluation.core.secrets import SecretScrubber
from evaluation.core.tasks import Task
from evaluation.families.fetch.providers import PROVIDERS
from evaluation.families.fetch.providers.base import Policy
from evaluation.families.fetch.providers.templates import Template, read_template
from evaluation.running.options import WEB_SCHEMES, ApiKey, Option
from evaluation.running.runner import Resources, Runner, RunResult
from evaluation.running.web_options import WebOptions

_SERVICE = "service"
_EXAMPLE = """{
  "url": "https://api.example.org/fetch",
  "headers": {"Authorization": "Bearer {key}"},
  "body": {"url": "{url}"},
  "reply": {"text": "/data/markdown"}
}"""


def _as_text(template: Any) -> str:
    """Accept a template that the API got as a JSON object."""
    return template if isinstance(template, str) else json.dumps(template, default=str)


class FetchOptions(WebOptions):
    """Holds what an entrant chooses for a fetch run."""

    harness: str = Field(title="Provider")
    template: Annotated[
        str,
        Field(max_length=20_000),
        BeforeValidator(_as_text),
        Option(is_sealed=True, harnesses=(_SERVICE,), is_needed=True, example=_EXAMPLE),
    ] = Field(
        default="",
        title="Request template",
        description="JSON. {url}, {prompt} and {key} are filled in. Without “reply”, the reply's body is the response.",
    )
    api_key: Annotated[ApiKey, Option(is_secret=True, harnesses=(_SERVICE,))] = ""
    check_references: bool = Field(
        default=False, title="Check each page against its reference before and after, or the run is diagnostic"
    )

    @model_validator(mode="after")
    def _check_template(self) -> Self:
        self.read_template()
        return self

    def read_template(self) -> Template | None:
        """Return how the entrant's service is called, or None if the provider is one of our own."""
        if self.harness != _SERVICE:
            return None
        if not self.template:
            raise InputError("is needed, to say how your service is called", field="template")
        try:
            return read_template(self.template, "template", self.api_key)
        except InputError as error:
            problem = replace(error.problems[0], file="line" if error.problems[0].line else None)
            raise InputError(f"cannot be used: {str(problem).replace('line:', 'line ', 1)}", field="template") from None

    def list_urls(self) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        yield from super().list_urls()
        if template := self.read_template():
            yield "template", template.url, WEB_SCHEMES


@dataclass(frozen=True)
class FetchRunner(Runner[FetchOptions]):
    """Fetches under one policy. A site always uses the default policy, so that its rows can be compared."""

    policy: Policy = field(default_factory=Policy)

    options = FetchOptions
    harnesses = PROVIDERS
    needs_start_url = True
    limits_hosts = True
    activity = "make and time the calls for"
    notes = {
        "Every entry": "gets the same time limit and retries.",
        "Your service": "is told each address and prompt, never a rule.",
        "With your own proxy or login,": "the row reads “scored here”, since they could forge evidence.",
        "A request that fails": "scores 0. A run that never reaches your service uses no quota.",
    }

    async def run(self, task: Task, options: FetchOptions, resources: Resources) -> RunResult:
        # These load Playwright and the HTTP client, which only a run needs.
        from evaluation.families.fetch.providers.attempts import Fetcher
        from evaluation.families.fetch.providers.http_client import Client

        plan = resources.plan
        assert plan.guard
        context = options.for_task(task)
        client = resources.share(Client, plan.guard, self.policy.max_bytes, context.proxy, context.ignore_https_errors)
        fetcher = Fetcher(
            provider=options.harness,
            policy=replace(self.policy, host_limit=plan.host_limit, check_references=options.check_references),
            client=client.visiting(context),
            suite_hash=plan.suite_hash,
            template=options.read_template(),
            key=options.api_key,
            silence=resources.silence,
        )
        with resources.browser.using(context):
            result = await fetcher.attempt(resources.browser, task)
        if secrets := task.model_copy(
            update={"login": context.login}
        ).list_secrets():  # a page can show its visitor's token
            result = replace(result, evidence=SecretScrubber(secrets).scrub(result.evidence))
        return result
