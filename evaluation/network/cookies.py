"""Moves cookies between a browser, as Playwright describes them, and an HTTP client's jar."""

from collections.abc import Collection, Iterable, Mapping
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from typing import Any

_LOOPBACK = ("localhost", "127.0.0.1")  # a browser sends Secure cookies to these over plain HTTP too
_DOTLESS = ".local"  # the jar adds this to a host name that has no dot


def fill_jar(cookies: Iterable[Mapping[str, Any]]) -> CookieJar:
    """Return a jar that sends each cookie only where, and for as long as, a browser would."""
    jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))
    for cookie in cookies:
        domain = cookie["domain"]
        is_wide = domain.startswith(".")
        place = (None, False, domain if "." in domain else domain + _DOTLESS, is_wide, is_wide, cookie["path"], True)
        is_secure = cookie["secure"] and domain not in _LOOPBACK
        expires = int(cookie["expires"]) if cookie["expires"] >= 0 else None
        jar.set_cookie(Cookie(0, cookie["name"], cookie["value"], *place, is_secure, expires, False, None, None, {}))
    return jar


def describe_cookie(cookie: Cookie, hosts: Collection[str]) -> dict[str, Any]:
    """Return a jar's cookie for a browser. `hosts` are those that it may have come from."""
    attributes = {name.lower(): value for name, value in vars(cookie)["_rest"].items()}
    dotless = cookie.domain.removesuffix(_DOTLESS).lstrip(".")
    same_site = str(attributes.get("samesite")).capitalize() if attributes.get("samesite") else ""
    return {
        "name": cookie.name,
        "value": cookie.value or "",
        "domain": dotless if dotless in hosts and "." not in dotless else cookie.domain,
        "path": cookie.path,
        "expires": -1 if cookie.expires is None else min(cookie.expires, 2**37),
        "secure": cookie.secure,
        "httpOnly": "httponly" in attributes,
    } | ({"sameSite": same_site} if same_site in ("Strict", "Lax", "None") else {})
