"""Tells a bot check, such as a CAPTCHA page, from a page that merely mentions one."""

import re

LONGEST_CHALLENGE = 1500  # A page with more characters than this has content of its own.

_TITLES = re.compile(
    r"just a moment|attention required|robot check|security check|pardon our interruption|安全验证|人机验证",
    re.IGNORECASE,
)
_PROMPTS = re.compile(
    r"(?:verify|verifying|confirm|prove) (?:that )?you(?:'re|’re| are) (?:a human|human|not a (?:ro)?bot)"
    r"|are you a (?:robot|human)\?|checking your browser|unusual traffic from your|press (?:&|and) hold"
    r"|(?:enter|type) the characters you see|you have been blocked|请完成.{0,6}验证|拖动.{0,6}滑块",
    re.IGNORECASE,
)


def is_challenge(title: str, text: str, interstitial: bool) -> bool:
    """Return whether a page is a bot check. `interstitial` means that it has a known bot-check element."""
    short = len(text) <= LONGEST_CHALLENGE
    return short and bool(interstitial or _TITLES.match(title.strip()) or _PROMPTS.search(text))
