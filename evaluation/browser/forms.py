"""Clicks, types, selects and uploads, and says when a control did not take what it was given."""

import asyncio
import mimetypes
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Literal

from playwright.async_api import Error, FilePayload

from evaluation.agents import actions
from evaluation.browser import keyboard, pickers
from evaluation.browser.aiming import Target, aim
from evaluation.browser.errors import ActionError
from evaluation.browser.frames import FRAME_TIMEOUT_S, Point, View
from evaluation.browser.keys import read_keys
from evaluation.browser.observer import Observer
from evaluation.browser.pickers import Picker
from evaluation.browser.sessions import Session
from evaluation.core.errors import printable

_FOCUS_TIMEOUT_S = 5
_CHOOSER_TIMEOUT_S = 2
_EXAMPLES = {"date": "2030-04-03", "time": "14:30", "month": "2030-04", "week": "2030-W14", "color": "#336699"}
_EXAMPLES |= {"datetime-local": "2030-04-03 14:30", "range": "50"}


class FormFiller:
    """Works the controls of the front tab, including the pickers and file choosers that belong to the browser."""

    def __init__(self, session: Session, observer: Observer, files: Mapping[str, bytes]) -> None:
        self.is_secret = False  # This is whether the text of the latest action must be redacted.
        self._session = session
        self._observer = observer
        self._files = files
        self._used: View | None = None  # This is the frame of the latest click or key, if it may open a picker.

    async def _aim(self, call: str, *arguments: float, timeout_s: float = FRAME_TIMEOUT_S) -> Target | None:
        """Return an action's target, or None if its frame does not answer."""
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(timeout_s):
                target = await aim(await View.of(self._session.tab), call, *arguments)
                self._used = target.view if target.facts.near_picker else None
                return target
        return None

    async def click(self, point: Point, button: Literal["left", "right"] = "left", count: int = 1) -> None:
        target = await self._aim("aimAtPoint", *point)
        if target and target.facts.kind == "select":
            await target.view.call("openListInPage")
        await self._session.tab.page.mouse.click(*point, button=button, click_count=count)
        if target and target.facts.disabled:
            raise ActionError("That control is disabled.")

    async def inspect_focus(self) -> Target | None:
        """Return the focused field, and note whether it is secret.

        The text counts as secret until its field is known not to be, since a hang or the time limit may come first.
        """
        was_secret, self.is_secret = self.is_secret, True
        target = await self._aim("aimAtFocus", timeout_s=_FOCUS_TIMEOUT_S)
        self.is_secret = was_secret or target is None or target.facts.secret
        return target

    async def type(self, point: Point | None, content: str) -> None:
        """Replace the text of the field at a point, or of the focused one. A closing newline presses Enter."""
        text = content.removesuffix("\n")
        target = await self._focus(point)
        if target and target.facts.kind == "file":
            await self.upload(point, [text])
            return
        if text or not content:
            await self._enter(target, text)
        if text != content:
            await self._session.tab.page.keyboard.press("Enter")

    async def _focus(self, point: Point | None) -> Target | None:
        if point is None:
            return await self.inspect_focus()
        was_secret, self.is_secret = self.is_secret, True
        target = await self._aim("aimAtPoint", *point)
        # A click would move a slider, or open a list or a picker.
        if target and (target.facts.disabled or target.facts.kind not in ("", "text")):
            self.is_secret = was_secret or target.facts.secret
            return target
        began = time.monotonic()
        await self._session.tab.page.mouse.click(*point)
        target = await self._aim("aimAtFocus")
        if target and not target.facts.kind:  # The click may bring up a field in a moment, as a search button does.
            await self._session.settle(began)
        self.is_secret = was_secret
        return await self.inspect_focus()

    async def _enter(self, target: Target | None, text: str) -> None:
        tab = self._session.tab
        if target and (target.facts.disabled or target.facts.read_only):
            raise ActionError(f"That field is {'disabled' if target.facts.disabled else 'read-only'}.")
        if target and target.facts.kind == "select":
            await self._choose(target, text)
        elif target and target.facts.kind in _EXAMPLES:
            await self._set_value(target, text)
        elif target and not target.facts.kind:
            await keyboard.type_text(tab, text)
            if not (await self._aim("aimAtFocus") or target).facts.kind:
                self._session.note("No field", "No text field has the focus, so the keys went to the page.")
        else:
            await tab.page.keyboard.press("ControlOrMeta+a")
            await tab.page.keyboard.press("Delete")
            await keyboard.type_text(tab, text)
            if target and not self.is_secret:
                await self._compare(target, text)

    async def _compare(self, target: Target, text: str) -> None:
        """Say what a field holds, if it has changed or cut the text that was typed."""
        after = await self._aim("aimAtFocus")
        if (
            after
            and after.view.world is target.view.world
            and after.facts.id == target.facts.id
            and not after.facts.secret
        ):
            self._session.secret_fields.trust_field()
            if after.facts.value not in (None, text):
                self._session.note("Field", f"It now holds “{printable(after.facts.value or '')}”.")

    async def _set_value(self, target: Target, text: str) -> None:
        kind = target.facts.kind
        wanted = keyboard.write_value(kind, text)
        taken = await target.view.call("setValue", target.facts.id, wanted)
        if taken is None:
            raise ActionError(f"That field takes a value such as {_EXAMPLES[kind]}.")
        if taken.replace("T", " ") != text.replace("T", " "):
            self._session.note("Field", f"It now holds “{taken}”.")

    async def select(self, point: Point, option: str) -> None:
        target = await self._aim("aimAtPoint", *point)
        if target is None or target.facts.kind != "select":
            raise ActionError("That is no select. Click it, and then its option.")
        if target.facts.disabled:
            raise ActionError("That list is disabled.")
        await self._choose(target, option)

    async def _choose(self, target: Target, option: str) -> None:
        if problem := await target.view.call("chooseOption", option):
            raise ActionError(problem)

    async def upload(self, point: Point | None, names: Sequence[str]) -> None:
        """Give the task's files to the file chooser that a click at a point opens, or to the one that is open."""
        if missing := [name for name in names if name not in self._files]:
            known = f"The task's files are {', '.join(self._files)}." if self._files else "The task has no files."
            raise ActionError(f"There is no file “{printable(missing[0])}”. {known}")
        if point:
            with suppress(Error):
                async with self._session.tab.page.expect_file_chooser(timeout=_CHOOSER_TIMEOUT_S * 1000):
                    await self.click(point)
        chooser, self._observer.file_chooser = self._observer.file_chooser, None
        if chooser is None:
            raise ActionError("No file chooser is open. Name the field or button that opens one.")
        if len(names) > 1 and not chooser.is_multiple():
            raise ActionError("That field takes one file.")
        kinds = [mimetypes.guess_type(name)[0] or "application/octet-stream" for name in names]
        await chooser.set_files(
            [
                FilePayload(name=name, mimeType=kind, buffer=self._files[name])
                for name, kind in zip(names, kinds, strict=True)
            ]
        )

    async def act_on_popup(self, action: actions.AgentAction, point: Point | None) -> bool:
        """Give an action to the picker or file chooser that is open, and return whether that took it.

        An action that is meant for the page closes them.
        """
        observer = self._observer
        if isinstance(action, actions.Wait | actions.Hover) or (isinstance(action, actions.Upload) and not point):
            return False
        if observer.file_chooser and isinstance(action, actions.Type) and not point:
            await self.upload(None, [action.content.strip()])
            return True
        picker, observer.picker, observer.file_chooser = observer.picker, None, None
        if picker and isinstance(action, actions.Click) and point and pickers.contains(picker.box, point):
            observer.picker = await self._pick(picker, point)
            return True
        return bool(picker) and isinstance(action, actions.Press) and read_keys(action.key) in ("Escape", "Enter")

    async def _pick(self, picker: Picker, point: Point) -> Picker | None:
        """Click in a picker, and return it as it then is, or None if it closes."""
        cell = next((cell for cell in picker.list_cells() if pickers.contains(cell.box, point)), None)
        if cell and cell.month:
            return replace(picker, month=cell.month, shows_year=cell.shows_year)
        if cell is None or cell.value is None:
            self._session.note("No effect", "Nothing can be chosen at that point of the picker.")
            return picker
        await picker.field.view.call("setValue", picker.field.facts.id, cell.value)
        return replace(picker, value=cell.value) if cell.stays_open else None

    async def take_over_picker(self) -> None:
        """If the latest click or key opened one of the browser's pickers, close it and open ours."""
        view, self._used = self._used, None
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(FRAME_TIMEOUT_S):
                if view is None:
                    return
                field = await aim(view, "aimAtOpenPicker")
                page = self._session.tab.page
                if field.facts.kind in pickers.KINDS and (size := page.viewport_size):
                    await page.mouse.wheel(0, 0)  # This closes it. The page would take Escape for a command.
                    today = date.fromisoformat(await view.call("readToday"))
                    self._observer.picker = Picker.open(field, page.url, today, (size["width"], size["height"]))
