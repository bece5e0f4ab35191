"""Tells a bot check, such as a CAPTCHA page, or a wall from an ordinary page."""

import re

from evaluation.browser.exchanges import Exchange

LONGEST_CHALLENGE = 1500  # A page with more characters than this has content of its own.

_TITLES = re.compile(
    r"(?:just a moment|attention required|robot check|security check|pardon our interruption)(?! ?\w)"
    r"|安全验证|人机验证",
    re.IGNORECASE,
)
_PROMPTS = re.compile(
    r"(?:verify|verifying|confirm|prove) (?:that )?you(?:'re|’re| are) (?:a human|human|not a (?:ro)?bot)"
    r"|are you a (?:robot|human)\?|checking your browser|unusual traffic from your"
    r"|press (?:&|and) hold\b.{0,40}\b(?:human|bot)\b"
    r"|(?:enter|type) the characters you see|you have been blocked|请完成.{0,6}验证|拖动.{0,6}滑块",
    re.IGNORECASE,
)
# These are the words and headers with which content networks and firewalls sign a refusal.
_WALL_WORDS = re.compile(
    r"reference\s*#|\b(?:ray|incident|support) id\b|request (?:was |has been )?(?:blocked|rejected)"
    r"|error (?:code:? )?10[0-9]{2}\b"
    r"|\byour ip\b|automated (?:access|requests|traffic)|\b(?:bots?|firewall|cloudflare|cloudfront)\b",
    re.IGNORECASE,
)
_WALL_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-datadome", "x-sucuri-block")


def is_wall(page: Exchange, text: str) -> bool:
    """Return whether a page turns the visitor away from the whole site.

    An app that refuses one thing is no wall: its page leads on into the app, or it answers a form.
    """
    status = page.fields.get("status")
    if status != 403:
        return status == 429
    if any(name in page.response_headers for name in _WALL_HEADERS):
        return True
    is_bare = not page.has_way_on and page.fields["method"] == "GET"
    return len(text) <= LONGEST_CHALLENGE and bool(is_bare or _WALL_WORDS.search(text))


def is_challenge(title: str, text: str, interstitial: bool) -> bool:
    """Return whether a page is a bot check. `interstitial` means that it has a known bot-check element."""
    short = len(text) <= LONGEST_CHALLENGE
    return short and bool(interstitial or _TITLES.match(title.strip()) or _PROMPTS.search(text))
