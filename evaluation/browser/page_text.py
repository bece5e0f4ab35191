"""Reads the title and the whole text of a page, for rules and for telling a bot check."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error, Frame, Page
from pydantic import BaseModel

from evaluation.browser.bot_checks import LONGEST_CHALLENGE
from evaluation.browser.tabs import Tab, read_report, read_script

MAX_PAGE_TEXT = 200_000
_MAX_FRAMES = 10
_FRAME_TIMEOUT_S = 2


class Summary(BaseModel):
    """Holds what `summary.js` reports about a page."""

    title: str = ""
    text: str = ""
    more_below: bool = False
    interstitial: bool = False


async def summarise(tab: Tab, *, whole: bool = False) -> Summary:
    """Return the page's title and text. Without `whole`, the text is only long enough to detect a bot check."""
    longest = MAX_PAGE_TEXT if whole else LONGEST_CHALLENGE + 1
    summary = (
        read_report(await tab.evaluate(f"({read_script('summary')})({longest}, {int(whole)})"), Summary) or Summary()
    )
    text = f"{summary.text[:longest]}\n{await _read_frames(tab.page) if whole else ''}".strip()
    return Summary(**summary.model_dump() | {"title": summary.title[:500], "text": text})


async def _read_frames(page: Page) -> str:
    """Return the text of the visible frames that are embedded in a page."""

    async def read(frame: Frame) -> str:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_FRAME_TIMEOUT_S):
                if await (await frame.frame_element()).is_visible():
                    found = await frame.evaluate(f"({read_script('summary')})({MAX_PAGE_TEXT // _MAX_FRAMES}, true)")
                    return (read_report(found, Summary) or Summary()).text[: MAX_PAGE_TEXT // _MAX_FRAMES]
        return ""

    return "\n".join(filter(None, await asyncio.gather(*map(read, page.frames[1:_MAX_FRAMES]))))
