"""Defines the runner of browsing agents, which any family whose evidence is a trajectory can use."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from evaluation.agents.catalogue import list_agents
from evaluation.agents.interface import AgentKind, AgentOptions, Coordinates
from evaluation.core.errors import InputError
from evaluation.core.tasks import Task
from evaluation.running.options import WEB_SCHEMES, ModelOptions, Option
from evaluation.running.runner import Resources, Runner, RunResult, Site
from evaluation.running.web_options import WebOptions

CDP_SCHEMES = (*WEB_SCHEMES, "ws", "wss")
_COORDINATES = {
    "resized": "Pixels of the resized image (UI-TARS 1.5, Qwen2.5-VL)",
    "thousandths": "0 to 1000",
    "fraction": "0 to 1",
    "pixels": "Pixels of the screenshot",
}


class AgentRunOptions(WebOptions, ModelOptions):
    """Holds what an entrant chooses for a browsing agent."""

    harness: str = Field(description="The program that drives the browser.")
    vision: Annotated[bool, Option(harnesses=("tools",))] = Field(default=True, title="Show the model screenshots")
    coordinates: Annotated[Coordinates, Option(harnesses=("ui-tars",), choice_labels=_COORDINATES)] = Field(
        default="resized", title="The model points in"
    )
    cdp_url: Annotated[str, Option(is_secret=True, url_schemes=CDP_SCHEMES, is_advanced=True)] = Field(
        default="",
        max_length=4000,
        title="CDP address",
        description="To use your own browser. An access_token in it is also sent as a header.",
    )

    @property
    def own_browser_url(self) -> str | None:
        return self.cdp_url or None


@dataclass(frozen=True)
class AgentRunner(Runner[AgentRunOptions]):
    """Runs an agent in a real browser. Its fields are what only `webbench run` can set."""

    agent: AgentKind | None = None  # used in place of the site's agents
    max_steps: int | None = None  # used in place of the family's limit for each task
    history: int = AgentOptions.history

    options = AgentRunOptions
    needs_start_url = True
    activity = "drive their own browsers through"
    notes = {
        "With your own browser, proxy or login,": "the row reads “scored here”, since they could forge evidence.",
        "If your endpoint fails": "in mid-run, that attempt is a crash and scores 0. "
        "A run that never gets a reply uses no quota.",
    }

    def _find_agent(self, options: AgentRunOptions, site: Site) -> AgentKind | None:
        return self.agent or list_agents(site.agents_file).get(options.harness)

    def list_harnesses(self, site: Site) -> Mapping[str, str]:
        agents = list_agents(site.agents_file).items()
        return {name: agent.description for name, agent in agents if site.is_maintainer or not agent.is_ceiling}

    def check(self, options: AgentRunOptions, site: Site) -> None:
        agent = self._find_agent(options, site)
        if agent and agent.needs_model and not options.api_base:
            raise InputError(f"is needed, since {agent.name} needs a model", field="api_base")

    def is_oracle(self, options: AgentRunOptions, site: Site) -> bool:
        agent = self._find_agent(options, site)
        return bool(agent and agent.is_ceiling)

    async def run(self, task: Task, options: AgentRunOptions, resources: Resources) -> RunResult:
        from evaluation.running.agent_attempt import run_agent  # loads Playwright, which only a run needs

        plan = resources.plan
        agent = self._find_agent(options, plan.site)
        if agent is None:
            return RunResult.from_outage(f"The agent {options.harness} is no longer set up on this site.")
        assert plan.step_limit, "A family with an AgentRunner needs tasks.step_limit."
        max_steps = self.max_steps or plan.step_limit(task.without_reference())
        agent_options = AgentOptions(options.vision, options.coordinates, self.history)
        context = options.for_task(task)
        with resources.browser.using(context):
            return await run_agent(
                agent, agent_options, task.model_copy(update={"login": context.login}), max_steps, resources
            )
