"""Translates key names, as agents write them, into Playwright's names."""

import re

_NAMES = {
    **dict.fromkeys(("ctrl", "control", "cmd", "command", "meta"), "ControlOrMeta"),
    **dict.fromkeys(("win", "super"), "Meta"),
    **{side: f"Arrow{side.title()}" for side in ("up", "down", "left", "right")},
    **{f"arrow{side}": f"Arrow{side.title()}" for side in ("up", "down", "left", "right")},
    **dict.fromkeys(("pageup", "pgup"), "PageUp"),
    **dict.fromkeys(("pagedown", "pgdn"), "PageDown"),
    "option": "Alt",
    "return": "Enter",
    "esc": "Escape",
    "del": "Delete",
    "capslock": "CapsLock",
    "plus": "+",
}
_COMMAND = re.compile(
    r"Shift|Enter|Tab|Escape|Backspace|Delete|Insert|Home|End|CapsLock|Page(Up|Down)|Arrow[A-Z][a-z]+|F[0-9]{1,2}"
)


def read_keys(text: str) -> str:
    """Return Playwright's name for a key or combination such as `ctrl+a`, `Ctrl A` or `page down`."""
    joined = re.sub(r"(page|arrow|caps)[ _]", r"\1", text.lower().strip(" ") or "space").replace("\n", "enter")
    keys = re.findall(r"[^+\s]+|(?<![^+\s])\+$", joined)
    return "+".join(_NAMES.get(key, key if len(key) == 1 else key.title()) for key in keys)


def enters_text(keys: str) -> bool:
    """Return whether keys from `read_keys` enter text, as `Shift+a` does, rather than give a command.

    An unknown key name counts as text, since the agent may have meant it as text.
    """
    names = re.findall(r"[^+]+|\+$", keys)
    is_shortcut = any(name in ("ControlOrMeta", "Meta", "Alt") for name in names)
    return not is_shortcut and not all(_COMMAND.fullmatch(name) for name in names)
