"""Gets a PDF's text from Chromium's viewer, so the file is neither fetched again nor parsed outside the sandbox."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error
from pydantic import BaseModel

from evaluation.browser.frames import FrameReport, View
from evaluation.browser.tabs import read_script
from evaluation.browser.worlds import read_result
from evaluation.core.text import fix_strings

_LONGEST_TEXT = 2_000_000
_LOAD_TIMEOUT_S = 6
_POLL_S = 0.05


class Pdf(BaseModel):
    text: str
    position: float  # This runs from 0 at the top of the document to 1 at its end.

    def read_part(self, length: int) -> str:
        """Return the text around the place to which the viewer is scrolled, judged by proportion."""
        start = round(max(len(self.text) - length, 0) * min(max(self.position, 0), 1))
        return self.text[start : start + length]


async def read_pdf(view: View) -> Pdf | None:
    """Return the PDF that a frame shows, or None if it is locked or damaged, or does not load in time."""
    options = {"expression": f"({read_script('pdf')})({_LONGEST_TEXT})", "awaitPromise": True, "returnByValue": True}
    with suppress(TimeoutError):
        async with asyncio.timeout(_LOAD_TIMEOUT_S):
            while True:
                with suppress(Error):  # The viewer is a frame within that frame, and comes a moment later.
                    for report in (await view.call("readWholePage", 0))["frames"]:
                        viewer = await view.enter(FrameReport.model_validate(report))
                        if viewer and viewer.world.is_outermost:
                            found = read_result(await viewer.world.cdp.send("Runtime.evaluate", options)).get("value")
                            if found != "loading":
                                return Pdf.model_validate(fix_strings(found)) if found else None
                await asyncio.sleep(_POLL_S)
    return None
