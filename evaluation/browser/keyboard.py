"""Types text in any script with the events that a keyboard would send, and reads the values of date and time fields."""

import re
from contextlib import suppress
from datetime import datetime

from dateutil import parser

from evaluation.browser.tabs import Tab

# Only the end of a text is typed key by key, which takes time. The rest is inserted at once.
_TYPED_CHARACTERS = 100
_FORMATS = {"date": "%Y-%m-%d", "time": "%H:%M:%S", "month": "%Y-%m", "datetime-local": "%Y-%m-%dT%H:%M:%S"}


async def type_text(tab: Tab, text: str) -> None:
    """Type a text. One with line breaks or tabs is inserted whole, since their keys would send a form or leave it."""
    typed = "" if re.search(r"[\x00-\x1f]", text) else text[-_TYPED_CHARACTERS:]
    if inserted := text.removesuffix(typed):
        await tab.page.keyboard.insert_text(inserted)
    for key in typed or ["Shift"]:  # A page may read its field only when a key comes up.
        await press(tab, key)


async def press(tab: Tab, keys: str) -> None:
    """Press a key or a combination, under Playwright's name for it, or the key for any one character."""
    if len(keys) > 1 or keys.isascii():
        await tab.page.keyboard.press(keys)
    else:  # Playwright knows only the US layout, and would insert any other character with no key event.
        key = {"key": keys, "windowsVirtualKeyCode": 229}
        await tab.cdp.send("Input.dispatchKeyEvent", key | {"type": "keyDown", "text": keys})
        await tab.cdp.send("Input.dispatchKeyEvent", key | {"type": "keyUp"})


def write_value(kind: str, text: str) -> str:
    """Return a typed date or time in the form that an input of this type holds, or else the text as it is.

    Digits alone are read as the field shows them, with the month first. A text that lacks a part is not completed.
    """
    if kind == "date" and (digits := re.fullmatch(r"(0[1-9]|1[0-2])(\d\d)(\d{4})", text)):
        text = "/".join(digits.groups())
    with suppress(ValueError, OverflowError, KeyError):
        defaults = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
        first, second = (
            parser.parse(text, default=default, ignoretz=True).strftime(_FORMATS[kind]) for default in defaults
        )
        if first == second:
            return re.sub(r"(:\d\d):00$", r"\1", first)
    return text.strip()
