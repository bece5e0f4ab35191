"""Reads the title and the whole text of a page, for rules and for telling a bot check."""

from contextlib import suppress

from playwright.async_api import Error
from pydantic import BaseModel

from evaluation.browser.bot_checks import LONGEST_CHALLENGE
from evaluation.browser.frames import FrameReport, Placement, View
from evaluation.browser.pdfs import read_pdf
from evaluation.browser.tabs import Tab
from evaluation.core.limits import MAX_PAGE_TEXT


class Summary(BaseModel):
    """Holds what `readPage` in `text.js` reports about a page."""

    title: str = ""
    text: str = ""
    more_below: bool = False
    interstitial: bool = False  # It has an element that only bot checks have.
    is_pdf: bool = False
    frames: list[FrameReport] = []
    was_read: bool = True


async def summarise(tab: Tab, *, whole: bool = False) -> Summary:
    """Return the page's title and text, which are empty if it moves on meanwhile.

    With `whole`, the text takes in frames, closed shadow roots and PDFs. Without, it is only long enough to tell a bot
    check.
    """
    with suppress(Error):
        main = View.of(tab, Placement(whole=True))
        if whole:
            return await _read_frame(main)
        return Summary.model_validate(await main.call("readPage", LONGEST_CHALLENGE + 1))
    return Summary(was_read=False)


async def _read_frame(view: View) -> Summary:
    summary = Summary.model_validate(await view.call("readWholePage", MAX_PAGE_TEXT))
    if summary.is_pdf:
        texts = [pdf.text] if (pdf := await read_pdf(view)) else []
    else:
        texts = [summary.text, *(each.text for each in await view.read_frames(summary.frames, _read_frame) if each)]
    return summary.model_copy(update={"text": "\n".join(filter(None, texts))[:MAX_PAGE_TEXT]})


async def write_html(tab: Tab, longest: int) -> str | None:
    """Return the page as HTML that needs no stylesheet, or None if it moves on meanwhile."""
    with suppress(Error):
        main = View.of(tab, Placement(whole=True))
        return str(await main.call("writeHtml", longest))
    return None
