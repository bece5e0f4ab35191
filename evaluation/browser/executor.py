"""Performs an agent's actions in a browser session, and describes them for the trajectory."""

import asyncio
import time
from urllib.parse import urljoin

from playwright.async_api import Error, Page

from evaluation.agents import actions
from evaluation.agents.interface import Element, Observation
from evaluation.browser.elements import prepare_field
from evaluation.browser.errors import ActionError, explain, unless_hung
from evaluation.browser.keys import enters_text, read_keys
from evaluation.browser.observer import Observer
from evaluation.browser.sessions import LOAD_TIMEOUT_S, Session
from evaluation.browser.tabs import Tab
from evaluation.core.coordinates import Frame
from evaluation.core.errors import InputError
from evaluation.core.evidence import Action, Mark
from evaluation.core.redaction import REDACTED
from evaluation.network.guard import locate

WAIT_S = 3.0
_SCROLL_OVERLAP = 100
# Only the end of a text is typed key by key, to trigger suggestions. The rest is inserted at once.
_TYPED_CHARACTERS = 40
_MARK_KINDS = {"left_double": "double_click", "right_single": "right_click", "select": "type", "hotkey": "press"}
_MARK_KINDS |= {name: name for name in ("click", "hover", "drag", "scroll", "type")}
_SELECT = """([place, wanted]) => {
  const list = window[Symbol.for("webbench.elements")][place];
  const same = (text) => text.trim().toLowerCase() === wanted.trim().toLowerCase();
  const option = [...(list.options ?? [])].find((option) => same(option.label) || same(option.value));
  if (!option) return false;
  option.selected = true;
  for (const type of ["input", "change"]) list.dispatchEvent(new Event(type, { bubbles: true }));
  return true;
}"""


class ActionExecutor:
    """Performs the actions that an agent chose from one observation."""

    def __init__(self, session: Session, observer: Observer, observation: Observation) -> None:
        self._page_elements = observer.page_elements
        self._session = session
        self._observation = observation
        self._is_secret = False
        self._observed_tab: Tab | None = observer.observed  # This becomes None at the first action.

    def describe(self, action: actions.AgentAction) -> Action:
        """Return the action as it is stored, with its mark on the screenshot.

        Call this after `perform`, which finds out whether the typed text is secret and must be redacted.
        """
        name, arguments = action.describe()
        element = self._find_element(action)
        if element and element.name:
            arguments["target"] = element.name
        if isinstance(action, actions.Type) and self._is_secret:
            arguments["content"] = f"{REDACTED}\n" if action.content.endswith("\n") else REDACTED
        if isinstance(action, actions.Press) and self._is_secret:
            arguments["key"] = REDACTED
        if name not in _MARK_KINDS:
            return Action(name=name, arguments=arguments)
        frame = Frame(self._observation.width, self._observation.height)
        point = self._find_point(action)
        mark = {
            "kind": _MARK_KINDS[name],
            "at": frame.centre(point) if point else None,
            "to": frame.centre(action.end) if isinstance(action, actions.Drag) else None,
            "box": frame.box(element.box) if element else None,
            "text": next((arguments[key] for key in ("content", "option", "key", "direction") if key in arguments), ""),
        }
        return Action(name=name, arguments=arguments, mark=Mark.model_validate(mark))

    def _find_element(self, action: actions.AgentAction) -> Element | None:
        number = action.element if isinstance(action, actions.Targeted) else None
        return (
            self._observation.elements[number - 1] if number and 0 < number <= len(self._observation.elements) else None
        )

    def _find_point(self, action: actions.AgentAction) -> actions.Pixel | None:
        element = self._find_element(action)
        return element.centre if element else action.point if isinstance(action, actions.Targeted) else None

    def _find_target(self, action: actions.Targeted) -> tuple[float, float]:
        """Return the point that an action targets, in CSS pixels."""
        if point := self._find_point(action):
            return self._to_css(point)
        raise ActionError(
            "It names no element." if action.element is None else f"There is no element {action.element}."
        )

    def _to_css(self, point: actions.Pixel) -> tuple[float, float]:
        if not (0 <= point[0] <= self._observation.width and 0 <= point[1] <= self._observation.height):
            raise ActionError("The point is outside the screenshot.")
        scale = self._session.scale
        return min(point[0], self._observation.width - 1) / scale, min(point[1], self._observation.height - 1) / scale

    async def perform(self, action: actions.AgentAction) -> bool:
        """Perform an action and wait for the page to settle. If it fails, add a note and return False."""
        fields = self._session.secret_fields
        element = self._find_element(action)
        input_count = fields.input_count
        self._is_secret = element is not None and element.role == "password"
        is_key = isinstance(action, actions.Press) and enters_text(read_keys(action.key))
        try:
            return await self._perform(action)
        finally:
            # The page may have moved the focus to a secret field after the field was inspected.
            self._is_secret = (is_key or isinstance(action, actions.Type)) and (
                self._is_secret or fields.input_count > input_count
            )
            if self._is_secret and isinstance(action, actions.Type):
                self._session.scrubber.learn(action.content.removesuffix("\n"))
            elif self._is_secret and isinstance(action, actions.Press):
                self._session.scrubber.learn_key(action.key)
            if not is_key:
                fields.learn()

    async def _perform(self, action: actions.AgentAction) -> bool:
        began = time.monotonic()
        done = True
        observed, self._observed_tab = self._observed_tab, None
        try:
            if observed not in (None, self._session.tab) and isinstance(action, actions.Targeted | actions.Press):
                raise ActionError("Another tab has come to the front since the screenshot.")
            async with unless_hung(LOAD_TIMEOUT_S if isinstance(action, actions.Navigate | actions.Back) else 0):
                await self._act(self._session.tab.page, action)
        except (ActionError, Error) as error:
            self._session.note("Error", f"{action.name} failed. {explain(error)}")
            done = False
        await self._session.settle(began)
        return done

    async def _act(self, page: Page, action: actions.AgentAction) -> None:
        match action:
            case actions.Click():
                await page.mouse.click(*self._find_target(action), button=action.button, click_count=action.count)
            case actions.Hover():
                await page.mouse.move(*self._find_target(action))
            case actions.Drag():
                start = self._find_target(action)
                end = self._to_css(action.end)
                await page.mouse.move(*start)
                await page.mouse.down()
                await page.mouse.move(*end, steps=8)
                await page.mouse.up()
            case actions.Type():
                await self._type(page, action)
            case actions.Select():
                await self._select(action)
            case actions.Scroll():
                await self._scroll(page, action)
            case actions.Press():
                await self._press(page, read_keys(action.key))
            case actions.Navigate():
                await self._navigate(page, action.url.strip())
            case actions.Back():
                await self._go_back(page)
            case actions.SwitchTab():
                if not 0 < action.tab <= len(self._session.tabs):
                    raise ActionError(f"There is no tab {action.tab}.")
                self._session.front = self._session.tabs[action.tab - 1]
                await self._session.tab.page.bring_to_front()
            case actions.Wait():
                await asyncio.sleep(WAIT_S)

    async def _type(self, page: Page, action: actions.Type) -> None:
        point = self._find_target(action) if action.element is not None or action.point else None
        text = action.content.removesuffix("\n")
        field = await self._inspect_focus(page, text, point)
        if "refused" in field:
            raise ActionError("That field takes a date or time, such as 2030-04-03 or 14:30.")
        if "filled" not in field and (text or not action.content):
            await page.keyboard.press("ControlOrMeta+a")
            await page.keyboard.press("Delete")
            await self._type_text(page, text)
        if text != action.content:
            await page.keyboard.press("Enter")

    async def _inspect_focus(self, page: Page, text: str | None, click: tuple[float, float] | None = None) -> set[str]:
        """Click the point, if one is given, and return what `prepare_field` says of the focused field.

        The text counts as secret until its field is known not to be, since a hang or the time limit may come first.
        """
        was_secret, self._is_secret = self._is_secret, True
        if click:
            await page.mouse.click(*click)
        field = await prepare_field(page, text)
        self._is_secret = was_secret or "secret" in field
        return field

    async def _type_text(self, page: Page, text: str) -> None:
        typed = text[-_TYPED_CHARACTERS:].rpartition("\n")[2].rpartition("\t")[2]
        if inserted := text.removesuffix(typed):
            await page.keyboard.insert_text(inserted)
        await page.keyboard.type(typed)

    async def _select(self, action: actions.Select) -> None:
        element = self._find_element(action)
        if element is None:
            raise ActionError("It names no element on the screen.")
        frame, index = self._page_elements.locations[element.number - 1]
        if not await frame.evaluate(_SELECT, [index, action.option]):
            raise ActionError(f"Element {element.number} has no such option.")

    async def _scroll(self, page: Page, action: actions.Scroll) -> None:
        width, height = (side / self._session.scale for side in (self._observation.width, self._observation.height))
        has_target = action.element is not None or action.point
        await page.mouse.move(*(self._find_target(action) if has_target else (width / 2, height / 2)))
        across, down = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}[action.direction]
        await page.mouse.wheel(across * (width - _SCROLL_OVERLAP), down * (height - _SCROLL_OVERLAP))
        await self._session.tab.probe(0)  # The compositor scrolls first, and the page learns of it a frame later.

    async def _press(self, page: Page, keys: str) -> None:
        """Press keys. The browser's own shortcuts never reach a page, so the common ones are emulated here."""
        if keys == "Alt+ArrowLeft":
            await self._go_back(page)
        elif keys == "Alt+ArrowRight":
            await page.go_forward(wait_until="commit")
        elif keys in ("F5", "ControlOrMeta+r"):
            await page.reload(wait_until="commit")
        elif keys == "ControlOrMeta+w" and len(self._session.tabs) > 1:
            await page.close()
        else:
            if enters_text(keys):
                await self._inspect_focus(page, None)
            try:
                await page.keyboard.press(keys)
            except Error:
                if self._is_secret:  # Playwright's message would quote the key.
                    raise ActionError("The key could not be pressed. Use type to enter text.") from None
                raise

    async def _navigate(self, page: Page, url: str) -> None:
        try:
            locate(url := urljoin(page.url, url) if url.startswith("/") else url)
        except (InputError, ValueError):
            raise ActionError("Only whole http and https addresses can be opened.") from None
        await page.goto(url, wait_until="commit", timeout=LOAD_TIMEOUT_S * 1000)

    async def _go_back(self, page: Page) -> None:
        history = await self._session.tab.cdp.send("Page.getNavigationHistory")
        if any(entry["url"] != "about:blank" for entry in history["entries"][: history["currentIndex"]]):
            await page.go_back(wait_until="commit", timeout=LOAD_TIMEOUT_S * 1000)
        elif len(self._session.tabs) > 1:
            await page.close()
        else:
            raise ActionError("There is no page before this one.")
