import asyncio
import threading

import pytest

from evaluation.agents.actions import Finish
from evaluation.agents.interface import AgentKind
from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.core.tasks import Task
from evaluation.llm.client import Endpoint, ModelClient
from evaluation.registry import FAMILIES
from evaluation.running.agent_runner import AgentRunner, AgentRunOptions
from evaluation.running.runner import Resources, RunPlan


class Attempts:
    """Real attempts in one real browser. Its loop has a thread, so that other tests can still use the database."""

    def __init__(self):
        self.loop, self.hosts = asyncio.new_event_loop(), {}
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(120)

    def list_pages(self):
        """The tabs that are open during an attempt."""
        return [page for context in self.host._browser.contexts for page in context.pages]

    def __call__(
        self, url, *moves, agent=None, browser=None, model=None, task=None, max_steps=None, vision=True, **settings
    ):
        """With no agent, one that makes these moves and then finishes. `seen` is what it was shown."""
        self.seen, moves, attempts = [], list(moves), self

        class Script:
            def __init__(self, briefing):
                attempts.briefing = briefing

            def act(self, observation):
                attempts.seen.append(observation)
                move = moves.pop(0) if moves else Finish()
                return move(observation) if callable(move) else move

        browser = browser or BrowserSettings()
        self.host = self.hosts.setdefault(browser, BrowserHost(browser))
        client = model and ModelClient(Endpoint((model.base,), api_key="dummy-model-key-93", first_pause_s=0.01))
        runner = AgentRunner(agent or AgentKind("script", "", Script), max_steps)
        options = AgentRunOptions(harness=runner.agent.name, vision=vision)
        plan = RunPlan(runner, options, step_limit=FAMILIES["navigation"].tasks.step_limit, **settings)
        task = (task or Task(id="t", instruction="Do it")).model_copy(update={"start_url": url})
        self.result = self.wait(runner.run(task, options, Resources(plan, 0, self.host, client)))
        return self.result.evidence


@pytest.fixture(scope="module")
def run():
    attempts = Attempts()
    yield attempts
    for host in attempts.hosts.values():
        attempts.wait(host.close())
    attempts.loop.call_soon_threadsafe(attempts.loop.stop)
