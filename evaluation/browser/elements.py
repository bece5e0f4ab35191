"""Lists and numbers the elements on the screen, in every frame, and inspects the field that has the focus."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error, Frame, Page
from pydantic import BaseModel, Field

from evaluation.agents.interface import Element
from evaluation.browser.tabs import read_report, read_script

_MAX_FRAMES = 10
_FRAME_TIMEOUT_S = 2  # This applies to embedded frames only, since an advert may never load.
_FOCUS_TIMEOUT_S = 5


class _Listing(BaseModel):
    elements: list[dict[str, Any]] = Field(max_length=300)
    text: str = Field(max_length=10_000)


@dataclass
class PageElements:
    """Holds the numbered elements and the text that are visible on the screen."""

    elements: list[Element] = field(default_factory=list)
    # Each element has its frame here, and its index in that frame.
    locations: list[tuple[Frame, int]] = field(default_factory=list)
    text: str = ""


async def list_elements(page: Page, scale: float) -> PageElements:
    """Return the visible elements and text of the page's frames. Boxes are in screenshot pixels."""
    visible = PageElements()
    frames = page.frames[:_MAX_FRAMES]
    for frame, found in zip(frames, await asyncio.gather(*map(_list_frame, frames)), strict=True):
        if found is None:
            continue
        listing, (left, top) = found
        visible.text = f"{visible.text}\n{listing.text}".strip()
        for position, described in enumerate(listing.elements):
            with suppress(ValueError, TypeError, KeyError):
                box = [(side + (top if index % 2 else left)) * scale for index, side in enumerate(described["box"])]
                visible.elements.append(Element(**described | {"number": len(visible.elements) + 1, "box": box}))
                visible.locations.append((frame, position))
    return visible


async def _list_frame(frame: Frame) -> tuple[_Listing, tuple[float, float]] | None:
    """Return a frame's elements and its top left corner, or None if it is off the screen or cannot be read."""
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(_FRAME_TIMEOUT_S if frame.parent_frame else None):
            corner = (0.0, 0.0)
            if frame.parent_frame:
                box = await (await frame.frame_element()).bounding_box()
                view = frame.page.viewport_size
                if not box or not view or not -box["height"] < box["y"] < view["height"]:
                    return None
                corner = (box["x"], box["y"])
            listing = read_report(await frame.evaluate(read_script("elements")), _Listing)
            return (listing, corner) if listing else None
    return None


async def prepare_field(page: Page, text: str | None) -> set[str]:
    """Find the focused field, through nested frames, and return a set of one word that describes it.

    The word is "secret" for a secret field, and for one that cannot be inspected. A date or time field is set to
    `text`, and the word is "filled" or "refused". For any other field, or if `text` is None, nothing is filled in and
    the word is empty.
    """
    script = f"(text) => {{\n{read_script('secrets')}\nreturn (\n{read_script('focus')})(text); }}"
    frame: Frame | None = page.main_frame
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(_FOCUS_TIMEOUT_S):
            while frame:
                found = await frame.evaluate_handle(script, text)
                if (element := found.as_element()) is None:
                    return {str(await found.json_value())}
                frame = await element.content_frame()
    return {"secret"}
