"""Defines the options of runners that visit sites: a saved login, a proxy, a locale, a time zone and certificates."""

import json
import re
import zoneinfo
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from evaluation.browser.context_options import ContextOptions
from evaluation.core.errors import InputError
from evaluation.core.logins import Login, parse_logins
from evaluation.core.tasks import Task
from evaluation.core.traffic import split_url
from evaluation.network.upstream import PROXY_SCHEMES, Upstream
from evaluation.running.options import Option, RunOptions


def _as_text(given: Any) -> str:
    """Accept a login that the API got as a JSON object."""
    return given if isinstance(given, str) else json.dumps(given, default=str)


def _check_logins(text: str) -> str:
    try:
        if text:
            parse_logins(text, "")
    except InputError as error:
        raise ValueError(
            f"should be a saved login's JSON: {replace(error.problems[0], file=None, line=None)}"
        ) from None
    return text


def _check_proxy(url: str) -> str:
    url = re.sub("^socks5h:", "socks5:", url) if "://" in url or not url else f"http://{url}"
    try:
        if url:
            Upstream.parse(url)
    except InputError as error:
        raise ValueError(str(error)) from None
    return url


def _check_locale(locale: str) -> str:
    locale = locale.replace("_", "-")
    if locale and not re.fullmatch("[A-Za-z]{2,3}(-[A-Za-z]{4})?(-([A-Za-z]{2}|[0-9]{3}))?", locale):
        raise ValueError("should be a language tag, such as de or en-GB")
    return locale


def _check_timezone(name: str) -> str:
    known = zoneinfo.available_timezones() - {"localtime", "Factory"} if name else {""}
    if (found := next((each for each in known if each.casefold() == name.casefold()), None)) is None:
        raise ValueError("should be the name of a time zone, such as Europe/Berlin or UTC")
    return found


class WebOptions(RunOptions):
    """Holds what an entrant chooses about how the sites see its attempts."""

    storage_state: Annotated[
        str, BeforeValidator(_as_text), AfterValidator(_check_logins), Option(is_secret=True, is_advanced=True)
    ] = Field(default="", title="Saved login", description="The content of the file that “webbench login” writes.")
    proxy: Annotated[
        str, AfterValidator(_check_proxy), Option(is_secret=True, url_schemes=PROXY_SCHEMES, is_advanced=True)
    ] = Field(default="", max_length=2000, title="Proxy", description="Such as http://user:password@host:3128.")
    locale: Annotated[str, AfterValidator(_check_locale), Option(is_advanced=True, example="en-GB")] = Field(
        default="", title="Locale"
    )
    timezone: Annotated[str, AfterValidator(_check_timezone), Option(is_advanced=True, example="Europe/Berlin")] = (
        Field(default="", title="Time zone")
    )
    ignore_https_errors: Annotated[bool, Option(is_advanced=True)] = Field(
        default=False, title="Accept certificates that are not valid"
    )

    def dump(self, *, sealed: bool) -> dict[str, Any]:
        """Leave out those of these options that are not used, so that other runs are stored as they were."""
        dumped = super().dump(sealed=sealed)
        return {name: value for name, value in dumped.items() if value or name not in WebOptions.model_fields}

    def read_logins(self) -> dict[str, Login]:
        """Return the logins by the names that tasks give them. The one for any other task is under ""."""
        return parse_logins(self.storage_state, "") if self.storage_state else {}

    def for_task(self, task: Task) -> ContextOptions:
        """Return the options of an attempt at a task. The task's own login comes before the run's."""
        logins = self.read_logins()
        login = task.login or logins.get(task.storage_state) or logins.get("")
        proxy = Upstream.parse(self.proxy) if self.proxy else None
        return ContextOptions(login, proxy, self.locale, self.timezone, self.ignore_https_errors)

    def list_secrets(self) -> list[str]:
        """Return the secrets, with the proxy's password. A login's depend on the task: see `Task.list_secrets`."""
        secrets = [secret for secret in super().list_secrets() if secret not in (self.storage_state, self.proxy)]
        if self.proxy:
            proxy = Upstream.parse(self.proxy)
            secrets += filter(None, (proxy.password, split_url(self.proxy).password, proxy.basic_token))
        return secrets
