"""Times BrowserGym's click step beside ours, on the same pages and in the same Chromium. It has no target.

python3 -m venv bg && bg/bin/pip install browsergym-core
python -m benchmarks.browsergym_step bg/bin/python

BrowserGym pins an older Playwright, so it runs in an environment of its own, with its default settings.
"""

import asyncio
import json
import subprocess
import sys
from statistics import median

from benchmarks.click_step import PAGES, POINT, time_steps
from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.browser.install import find_browser
from evaluation.network.wsgi import serve_app

_THEIR_STEPS = """
import functools, json, sys, time
import gymnasium, browsergym.core
from browsergym.core.action.highlevel import HighLevelActionSet
from playwright.sync_api import BrowserType

url, chromium, point = sys.argv[1:]
BrowserType.launch = functools.partialmethod(BrowserType.launch, executable_path=chromium)
actions = HighLevelActionSet("coord").to_python_code
env = gymnasium.make("browsergym/openended", task_kwargs={"start_url": url}, action_mapping=actions)
env.reset()
times = []
for _ in range(7):
    began = time.perf_counter()
    observation, *_ = env.step(f"mouse_click{point}")
    times.append(time.perf_counter() - began)
    assert not observation["last_action_error"], observation["last_action_error"]
env.close()
print(json.dumps(times))
"""


def _time_theirs(command: list[str]) -> list[float]:
    return list(json.loads(subprocess.check_output(command)))


async def main(python: str) -> None:
    host = BrowserHost(BrowserSettings())
    chromium = await asyncio.to_thread(find_browser)
    for name, (create, _) in PAGES.items():
        with serve_app(create()) as url:
            ours = median(await time_steps(host, url, elements=True))
            command = [python, "-c", _THEIR_STEPS, url, str(chromium), str(POINT)]
            theirs = median(await asyncio.to_thread(_time_theirs, command))
        print(f"{name:<32}ours {ours * 1000:5.0f} ms, BrowserGym {theirs * 1000:6.0f} ms {theirs / ours:6.1f}×")
    await host.close()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
