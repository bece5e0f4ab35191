"""browser-use as a Webbench agent. It needs `pip install "browser-use<1"`, in an environment of its own.

    webbench run --tasks practice-operator --output runs/browser-use --agent browser-use \
        --command "ENV/bin/python examples/browser_use_agent.py" --api-base URL --model NAME
"""

import asyncio
import json
import os
import sys
from typing import Any

os.environ.setdefault("ANONYMIZED_TELEMETRY", "false")
os.environ.setdefault("BROWSER_USE_VERSION_CHECK", "false")

from browser_use import Agent, Browser, ChatOpenAI


async def attempt(task: dict[str, Any]) -> dict[str, Any]:
    model = task["model"] or sys.exit("browser-use needs a model: give --api-base or --vlm-ports")
    # With no display, browser-use would ask for 1920x1080 and compute its scrolling from that.
    browser = Browser(
        cdp_url=task["cdp_url"],
        headers=task["cdp_headers"],
        keep_alive=True,
        viewport={side: task["viewport"][side] for side in ("width", "height")},
        device_scale_factor=task["viewport"]["scale"],
    )
    manual = f"\n\nA manual for this task:\n{task['manual']}" if task["manual"] else ""
    answer = "\n\nEnd with the answer alone." if task["wants_answer"] else ""
    agent = Agent(
        task=f"{task['instruction']}\n\nThe site is open already.{manual}{answer}",
        llm=ChatOpenAI(model=model["name"], base_url=model["api_base"], api_key=model["api_key"]),
        browser=browser,
        use_vision=task["vision"],
        available_file_paths=list(task["files"].values()),
        use_judge=False,
        directly_open_url=False,
    )
    history = await agent.run(max_steps=task["max_steps"])
    await browser.stop()
    return {"answer": history.final_result() or "", "success": bool(history.is_successful())}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(attempt(json.load(sys.stdin)))))
