"""Runs a task's own JavaScript in a page: its setup, its script rules and its `ends_when`.

The scripts go through CDP, which a page's content security policy does not restrict.
"""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from playwright.async_api import Error

from evaluation.browser.errors import explain
from evaluation.browser.tabs import Tab
from evaluation.core.errors import printable
from evaluation.core.evidence import ScriptValue
from evaluation.core.limits import format_size
from evaluation.core.text import fix_strings

RULE_TIMEOUT_S = 10.0
MAX_VALUE_BYTES = 64 * 1024


class ScriptError(Exception):
    """A script gave no value. The message says why."""


async def write_call(tab: Tab, script: str, trial: int) -> str:
    """Return an expression that runs a script, which is either an expression or the body of a function."""
    expression = script.rstrip("; \t\r\n")
    function = f"async (trial) => ((value) => (typeof value === 'function' ? value(trial) : value))(({expression}\n))"
    if "exceptionDetails" in await tab.cdp.send("Runtime.evaluate", {"expression": f"void ({function})"}):
        function = f"async (trial) => {{{{{script}\n}}}}"
    return f"({function})({trial})"


async def run_script(tab: Tab, script: str, trial: int, timeout_s: float) -> dict[str, Any]:
    """Run a script, await what it gives, and return that as CDP describes it. Raise `ScriptError` if it fails."""
    too_slow = ScriptError(f"It gave no value within {timeout_s:g} s.")
    options = {"awaitPromise": True, "returnByValue": True, "timeout": timeout_s * 1000}
    try:
        async with asyncio.timeout(timeout_s):
            expression = await write_call(tab, script, trial)
            reply = await tab.cdp.send("Runtime.evaluate", {"expression": expression, **options})
    except TimeoutError:
        raise too_slow from None
    except Error as error:
        raise ScriptError(explain(error)) from None
    if details := reply.get("exceptionDetails"):
        thrown = details.get("exception", {})
        message = str(thrown.get("description") or thrown.get("value") or details["text"])
        raise ScriptError(message.partition("\n")[0])
    return dict(reply["result"])


async def read_value(tab: Tab, script: str, trial: int) -> ScriptValue:
    """Return a script's value as JSON, or why there is none."""
    try:
        result = await run_script(tab, script, trial, RULE_TIMEOUT_S)
    except ScriptError as error:
        return ScriptValue(error=fix_strings(str(error))[:MAX_VALUE_BYTES])
    if result.get("unserializableValue") == "-0":
        return ScriptValue(value="0")
    if "value" not in result:
        gave = printable(result.get("unserializableValue") or result["type"])
        return ScriptValue(error=f"It gave {gave}, which JSON cannot hold. A script of statements needs a `return`.")
    value = json.dumps(fix_strings(result["value"]), ensure_ascii=False)
    if len(value.encode()) > MAX_VALUE_BYTES:
        return ScriptValue(error=f"Its value is over the limit of {format_size(MAX_VALUE_BYTES)}.")
    return ScriptValue(value=value)


async def read_values(tab: Tab, scripts: Mapping[str, str], trial: int) -> dict[str, ScriptValue]:
    """Return the value of each script, under its key. They run together, so one time limit covers them all."""
    values = await asyncio.gather(*(read_value(tab, script, trial) for script in scripts.values()))
    return dict(zip(scripts, values, strict=True))
