"""Numbering the elements on the screen, in every frame."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error, Frame, Page
from pydantic import BaseModel, Field

from evaluation.browser.tabs import MAX_PAGE_TEXT, Summary, read_report, read_script
from evaluation.observations import Element

_MOST_FRAMES = 10
_FRAME_TIMEOUT_S = 2  # for any but the main frame, since an advert may never load


class _Listing(BaseModel):
    elements: list[dict[str, Any]] = Field(max_length=300)
    text: str = Field(max_length=10_000)


@dataclass
class Survey:
    elements: list[Element] = field(default_factory=list)
    homes: list[tuple[Frame, int]] = field(default_factory=list)  # each element's frame, and its place there
    text: str = ""


async def survey_page(page: Page, scale: float) -> Survey:
    survey, frames = Survey(), page.frames[:_MOST_FRAMES]
    for frame, found in zip(frames, await asyncio.gather(*map(_list_frame, frames)), strict=True):
        if found is None:
            continue
        listing, (left, top) = found
        survey.text = f"{survey.text}\n{listing.text}".strip()
        for place, described in enumerate(listing.elements):
            with suppress(ValueError, TypeError, KeyError):
                box = [(side + (top if index % 2 else left)) * scale for index, side in enumerate(described["box"])]
                survey.elements.append(Element(**described | {"number": len(survey.elements) + 1, "box": box}))
                survey.homes.append((frame, place))
    return survey


async def _list_frame(frame: Frame) -> tuple[_Listing, tuple[float, float]] | None:
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(_FRAME_TIMEOUT_S if frame.parent_frame else None):
            corner = (0.0, 0.0)
            if frame.parent_frame:
                box, view = await (await frame.frame_element()).bounding_box(), frame.page.viewport_size
                if not box or not view or not -box["height"] < box["y"] < view["height"]:
                    return None
                corner = (box["x"], box["y"])
            listing = read_report(await frame.evaluate(read_script("elements")), _Listing)
            return (listing, corner) if listing else None
    return None


async def prepare_field(page: Page, text: str) -> set[str]:
    """What each frame says of its focused field: "secret", or for a date or time, "filled" or "refused"."""

    async def ask(frame: Frame) -> str:
        with suppress(Error, TimeoutError):
            return str(await asyncio.wait_for(frame.evaluate(read_script("focus"), text), _FRAME_TIMEOUT_S))
        return ""

    return set(await asyncio.gather(*map(ask, page.frames[:_MOST_FRAMES])))


async def read_frames(page: Page) -> str:
    """The text of the frames that are shown inside a page."""

    async def read(frame: Frame) -> str:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_FRAME_TIMEOUT_S):
                if await (await frame.frame_element()).is_visible():
                    found = await frame.evaluate(f"({read_script('summary')})({MAX_PAGE_TEXT // _MOST_FRAMES}, true)")
                    return (read_report(found, Summary) or Summary()).text[: MAX_PAGE_TEXT // _MOST_FRAMES]
        return ""

    return "\n".join(filter(None, await asyncio.gather(*map(read, page.frames[1:_MOST_FRAMES]))))
