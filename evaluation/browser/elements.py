"""Lists what is on the screen, in every frame: its text, its controls and the panes that scroll.

Geometry comes from our scripts, and the listeners, roles, names and states from the browser. A whole DOM snapshot or
accessibility tree would take many times as long as the rest of a step, so only what is on the screen is asked about.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error
from pydantic import BaseModel

from evaluation.browser.frames import Box, FrameReport, Point, View
from evaluation.browser.pdfs import read_pdf
from evaluation.core.errors import count_of
from evaluation.core.text import fix_strings

MAX_ELEMENTS = 500
MAX_SCREEN_TEXT = 12_000
_LONGEST_NAME = 200
_ICON_GLYPHS = re.compile("[\ue000-\uf8ff\U000f0000-\U0010ffff]")
_CLICKS = ("click", "dblclick", "contextmenu", "mousedown", "mouseup", "pointerdown", "pointerup", "dragstart")
_HOVERS = ("mouseover", "mouseenter", "pointerover", "pointerenter", "drop")
_TYPES_OF_A_ROOT = 50  # A node that listens for this many kinds of event does so for a whole app, as React's root does.
# A control with any other role, such as a paragraph that listens for clicks, is listed as a button.
_ROLES = {"link", "checkbox", "radio", "switch", "tab", "option", "combobox", "textbox", "searchbox", "slider"}
_ROLES |= {"spinbutton", "treeitem", "menuitem", "menuitemcheckbox", "menuitemradio", "gridcell", "video", "audio"}
_ROLES |= {"button", "canvas", "listbox"}
_STATES = {(name, "true"): name for name in ("disabled", "required", "selected", "pressed", "expanded")}
_STATES |= {
    ("expanded", "false"): "collapsed",
    ("readonly", "true"): "read-only",
    ("multiselectable", "true"): "multiple",
}


class Control(BaseModel):
    """Describes one thing that can be operated. `box` and `point`, where a click reaches it, are on the screen."""

    id: int = 0
    box: Box
    point: Point
    role: str = ""
    name: str = ""
    value: str = ""
    format: str = ""
    states: list[str] = []
    options: list[str] = []
    disabled_options: list[str] = []
    more: list[str] = []  # These are the directions in which a pane can scroll.
    is_page: bool = False  # The pane is its frame's whole page.


class _Found(Control):
    text: str
    guess: str
    tag_role: str  # This is for when the accessibility tree has no role.
    is_complete: bool  # The accessibility tree has nothing to add.
    more_options: int


class _Listing(BaseModel):
    text: str
    is_text_cut: bool
    controls: list[_Found]
    more_controls: int
    panes: list[Control]
    frames: list[FrameReport]
    is_pdf: bool


@dataclass
class Screen:
    """Holds what is on the screen. Each control and pane comes with its frame."""

    text: str = ""
    controls: list[tuple[Control, View]] = field(default_factory=list)
    panes: list[tuple[Control, View]] = field(default_factory=list)
    more_controls: int = 0
    omitted: list[str] = field(default_factory=list)  # These are sentences on what is left out.

    def add(self, other: "Screen") -> None:
        self.text = f"{self.text}\n{other.text}".strip()
        self.controls += other.controls
        self.panes += other.panes
        self.more_controls += other.more_controls
        self.omitted += other.omitted


async def read_screen(main: View) -> Screen:
    """Return what a tab's frames show, within the limits."""
    screen = await _read_frame(main, {})
    if more := screen.more_controls + max(len(screen.controls) - MAX_ELEMENTS, 0):
        screen.omitted.append(f"The list of elements is cut short, and lacks up to {more} more. Use their position.")
    if len(screen.text) > MAX_SCREEN_TEXT:
        screen.omitted.append(f"The text is cut short at {MAX_SCREEN_TEXT:,} characters.")
    screen.text, screen.controls = screen.text[:MAX_SCREEN_TEXT], screen.controls[:MAX_ELEMENTS]
    return screen


async def _read_frame(view: View, listeners: Mapping[int, str]) -> Screen:
    """Read a frame and those in it. `listeners` are those of its parent's process."""
    if view.world.is_outermost:
        listeners = await _list_listeners(view)
    given = {str(node_id): kind for node_id, kind in listeners.items()}
    listing = _Listing.model_validate(await view.call("readScreen", given, MAX_ELEMENTS, MAX_SCREEN_TEXT))
    controls, frames = await asyncio.gather(
        asyncio.gather(*(_describe(view, found) for found in listing.controls)),
        view.read_frames(listing.frames, lambda inner: _read_frame(inner, listeners)),
    )
    screen = Screen(listing.text, [(each, view) for each in controls], more_controls=listing.more_controls)
    screen.panes = [(pane, view) for pane in listing.panes]
    for found, control in zip(listing.controls, controls, strict=True):
        if found.more_options:
            more = count_of(found.more_options, "more option")
            screen.omitted.append(f"“{control.name}” has {more}, which can be selected by name.")
    if listing.is_text_cut:
        screen.omitted.append("The text is cut short, because the screen is too crowded to read in time.")
    if listing.is_pdf:
        screen.add(await _read_pdf(view))
    for frame in frames:
        screen.add(frame or Screen(omitted=["A frame does not respond, so its content is missing."]))
    return screen


async def _read_pdf(view: View) -> Screen:
    pdf = await read_pdf(view)
    if pdf is None or not pdf.text:
        return Screen(omitted=["The PDF gives no text. It may be scanned, locked or still loading."])
    part = pdf.read_part(MAX_SCREEN_TEXT * 3 // 4)
    return Screen(part, omitted=["Only part of the PDF's text is given. Scroll for more."] if part != pdf.text else [])


async def _list_listeners(view: View) -> dict[int, str]:
    """Return the nodes in a frame's process that listen to the pointer, each as "click" or "hover"."""
    # Asking through an isolated world's handle on the document can crash the page.
    options = {"objectId": await view.find_document(), "depth": -1, "pierce": True}
    types = defaultdict(set)
    for listener in (await view.world.cdp.send("DOMDebugger.getEventListeners", options))["listeners"]:
        types[listener.get("backendNodeId", 0)].add(listener["type"])
    return {
        node_id: "hover" if names.isdisjoint(_CLICKS) else "click"
        for node_id, names in types.items()
        if len(names) < _TYPES_OF_A_ROOT and not names.isdisjoint(_CLICKS + _HOVERS)
    }


async def _describe(view: View, found: _Found) -> Control:
    """Complete a control from the accessibility tree. A control that the tree leaves out is named by its text."""
    node: dict[str, Any] = {}
    with suppress(Error):  # The element may have gone.
        options = {"backendNodeId": found.id, "fetchRelatives": False}
        if not found.is_complete:
            node = fix_strings((await view.world.cdp.send("Accessibility.getPartialAXTree", options))["nodes"][0])
    role, name, value = (str(node.get(key, {}).get("value", "")) for key in ("role", "name", "value"))
    facts = {each["name"]: str(each["value"].get("value")).lower() for each in node.get("properties", ())}
    states = [*found.states, *(_STATES[fact] for fact in facts.items() if fact in _STATES)]
    states = [state for state in states if (found.role, state) != ("select", "collapsed")]
    checked = {"true": "checked", "mixed": "mixed"}.get(facts.get("checked", ""), "")
    return found.model_copy(
        update={
            "role": found.role or (role.lower() if role.lower() in _ROLES else found.tag_role),
            "name": _tidy(name) or _tidy(found.text) or found.guess,
            "value": found.value if found.role else checked or (value[:_LONGEST_NAME] if role != "link" else ""),
            "states": sorted(set(states)),
        }
    )


def _tidy(name: str) -> str:
    """Return a name on one line, without an icon font's glyphs."""
    return " ".join(_ICON_GLYPHS.sub(" ", name).split())[:_LONGEST_NAME]
