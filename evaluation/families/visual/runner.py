"""A team's model, or a baseline, as a site's workers ask it."""

from typing import TYPE_CHECKING

from evaluation.core.errors import InputError
from evaluation.core.tasks import Task
from evaluation.families.visual.solvers import BASELINES, ask_function, ask_model, pose
from evaluation.running.runner import Runner, RunOptions, RunResult

if TYPE_CHECKING:
    from evaluation.browser.hosts import BrowserHost

_MODEL = "model"


def _check(order: RunOptions) -> None:
    if order.harness == _MODEL and not order.api_base:
        raise InputError("is needed, to call your model", field="api_base")


async def _make(host: "BrowserHost", order: RunOptions, task: Task) -> RunResult:
    from evaluation.llm.client import Endpoint, ModelClient  # only a worker loads these
    from evaluation.network.proxy import open_proxy

    question = pose(task.without_reference(), order.image)
    if order.harness != _MODEL:
        return RunResult((await ask_function(BASELINES[order.harness][0])(question)).evidence)
    if order.image is None:
        return RunResult.from_outage("This site does not have the task's screenshot. Import its folder.")
    endpoint = Endpoint((order.api_base,), order.model, order.api_key, order.model_timeout_s)
    async with open_proxy(host.settings.guard) as proxy, ModelClient(endpoint, proxy, order.silence) as client:
        answered = await ask_model(client)(question)
    return RunResult(answered.evidence, false_start=answered.false_start)


RUNNER = Runner(
    {_MODEL: "Your OpenAI-compatible vision model"} | {name: words for name, (_, words) in BASELINES.items()},
    _check,
    _make,
    takes_model=True,
)
