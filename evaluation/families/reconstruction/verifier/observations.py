"""Reads the values that a case observes after its last action."""

import re
from collections.abc import Mapping
from typing import Any

from playwright.async_api import Locator

from evaluation.families.reconstruction.verifier.actions import TIMEOUT_MS, Journey
from evaluation.families.reconstruction.verifier.actors import Actor
from evaluation.families.reconstruction.verifier.sites import SiteError
from evaluation.families.reconstruction.verifier.values import fill_in, read_capture, resolve_pointer

_ELEMENT_KINDS = (
    "text",
    "value",
    "checked",
    "enabled",
    "visible",
    "count",
    "number",
    "ordered_list",
    "set",
    "role",
    "label",
)
KINDS = (*_ELEMENT_KINDS, "url", "download_sha256", "api_status", "api_json", "api_header", "api_text")
_WAIT_MS = 10_000  # This is the wait for an element, on a page that is already idle.
_NUMBER = re.compile(r"-?(?:[0-9][0-9,]*(?:\.[0-9]+)?|\.[0-9]+)")
_SHOWN_TEXT = """() => {
  const isHidden = (node) => /^(script|style|template|noscript|svg)$/.test(node.localName) || node.hidden
    || node.style?.display === "none" || node.style?.visibility === "hidden";
  const read = (node) => node.nodeType === Node.TEXT_NODE ? node.data
    : isHidden(node) ? "" : [...node.childNodes].map(read).join(" ");
  return read(document.documentElement);
}"""


async def _read_accessible(element: Locator, part: str) -> str:
    """Return an element's role or name from the browser's accessibility tree, which Playwright does not expose."""
    await element.evaluate("(element) => { window.__observed = element; }", timeout=_WAIT_MS)
    session = await element.page.context.new_cdp_session(element.page)
    found = await session.send("Runtime.evaluate", {"expression": "window.__observed"})
    tree = await session.send(
        "Accessibility.getPartialAXTree", {"objectId": found["result"]["objectId"], "fetchRelatives": False}
    )
    await session.detach()
    return str(tree["nodes"][0].get(part, {}).get("value", ""))


async def _read_element(element: Locator, kind: str, attribute: str | None) -> Any:
    match kind:
        case "value":
            return await element.input_value(timeout=_WAIT_MS)
        case "checked":
            return await element.is_checked(timeout=_WAIT_MS)
        case "enabled":
            return await element.is_enabled(timeout=_WAIT_MS)
        case "visible":
            return await element.is_visible()
        case "count":
            return await element.count()
        case "ordered_list" | "set":
            return await element.all_inner_texts()
        case "role" | "label":
            return await _read_accessible(element, "role" if kind == "role" else "name")
    text = await (
        element.get_attribute(attribute, timeout=_WAIT_MS) if attribute else element.inner_text(timeout=_WAIT_MS)
    )
    if kind == "text":
        return text
    if number := _NUMBER.search((text or "").replace("−", "-")):
        return float(number[0].replace(",", ""))
    raise SiteError("The element holds no number.")


async def _render(actor: Actor, reply: Mapping[str, Any]) -> str:
    """Return a captured reply's visible text. HTML is rendered at its own URL, so that its scripts run normally."""
    await actor.open_page()
    page = await actor.context.new_page()
    media_type = reply["headers"].get("content-type", "")
    if "html" not in media_type:
        return str(reply["text"])
    await page.route(
        "**/*", lambda route: route.fulfill(body=reply["text"], content_type="text/html; charset=utf-8"), times=1
    )
    await page.goto(actor.resolve_url(reply["path"]), wait_until="networkidle")
    return " ".join((await page.evaluate(_SHOWN_TEXT)).split())


async def _read_reply(actor: Actor, reply: Mapping[str, Any], observation: Mapping[str, Any]) -> Any:
    match observation["kind"]:
        case "api_status":
            return reply["status"]
        case "api_json":
            return resolve_pointer(reply["json"], observation.get("json_pointer", ""))
        case "api_header":
            return reply["headers"].get(observation["attribute"].lower())
    return await _render(actor, reply) if observation["comparator"]["type"] == "html_text" else reply["text"]


async def observe(journey: Journey, template: Mapping[str, Any]) -> Any:
    """Return the value of one observation, with the site's origin removed from any text."""
    observation = {
        **template,
        **fill_in({name: template[name] for name in ("selector", "path") if name in template}, journey.captures),
    }
    actor = await journey.find_actor()
    kind = observation["kind"]
    if kind == "url":
        return (await actor.open_page()).url.replace(actor.origin, "")
    if kind in _ELEMENT_KINDS:
        value = await _read_element(await actor.locate(observation["selector"]), kind, observation.get("attribute"))
        return value.replace(actor.origin, "") if isinstance(value, str) else value
    if "capture_as" not in observation:
        return await _read_reply(actor, await actor.call({"path": observation["path"]}, TIMEOUT_MS), observation)
    captured = read_capture(journey.captures, observation["capture_as"])
    if kind == "download_sha256":
        return captured
    if isinstance(captured, list):  # These are the replies to parallel requests.
        return [await _read_reply(actor, reply, observation) for reply in captured]
    return await _read_reply(actor, captured, observation)
