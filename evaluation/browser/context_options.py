"""Defines how an attempt's browser or HTTP client appears to a site."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from evaluation.core.logins import Login

if TYPE_CHECKING:
    from evaluation.network.upstream import Upstream


@dataclass(frozen=True)
class ContextOptions:
    """Holds one attempt's saved login, proxy, language and time zone, and whether certificates are checked."""

    login: Login | None = None
    proxy: "Upstream | None" = None
    locale: str = ""
    timezone: str = ""
    ignore_https_errors: bool = False
