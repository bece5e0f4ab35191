"""Creates, lists and stops cloud browsers in Tencent's Agent Sandbox service, which implements E2B's API."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from evaluation.agents.catalogue import read_toml
from evaluation.core.errors import InputError, explain_invalid, printable
from evaluation.core.redaction import REDACTED
from evaluation.core.text import decode_json
from evaluation.files.tables import TextFile
from evaluation.files.writing import encode_json, write_whole

LIST_FILE = "sandbox_list.json"
_BROWSER_PORT = 9000
_DEFAULT_REGION = "ap-shanghai"


class Sandbox(BaseModel):
    """Describes one cloud browser, as the list file stores it."""

    model_config = ConfigDict(extra="allow")

    id: str
    token: str = ""
    cdp_url: str
    live_url: str = ""


def read_list(path: Path) -> list[Sandbox]:
    document = decode_json(TextFile.read(path).content, path.name)
    try:
        return TypeAdapter(list[Sandbox]).validate_python(document)
    except ValidationError as error:
        raise InputError.of(explain_invalid(error, path.name)) from None


def write_list(path: Path, sandboxes: list[Sandbox]) -> None:
    """Write the list of sandboxes to a file that only its owner can read, since it holds tokens."""
    write_whole(path, encode_json([sandbox.model_dump() for sandbox in sandboxes]), private=True)


@dataclass(frozen=True)
class Account:
    """Holds the key and domain of an account with the sandbox service, and calls its API."""

    api_key: str = field(repr=False)
    domain: str

    @classmethod
    def find(cls) -> "Account":
        """Read the account from the environment, else from `.env` in this folder, else from `~/.ags/config.toml`."""
        try:
            from dotenv import dotenv_values
        except ImportError:
            raise InputError('Sandboxes need an extra: pip install ".[sandbox]" in Webbench\'s folder') from None
        file = Path.home() / ".ags" / "config.toml"
        saved = read_toml(file) if file.exists() else {}
        e2b = saved.get("e2b", {}) if isinstance(saved.get("e2b"), dict) else {}
        given = {**dotenv_values(".env", encoding="utf-8-sig"), **os.environ}
        api_key = given.get("E2B_API_KEY") or e2b.get("api_key")
        if not api_key:
            raise InputError("Set E2B_API_KEY to your Tencent AGS key")
        region = given.get("TC_REGION") or e2b.get("region") or saved.get("region") or _DEFAULT_REGION
        domain = given.get("E2B_DOMAIN") or e2b.get("domain") or "tencentags.com"
        return cls(str(api_key), f"{region}.{domain}" if domain == "tencentags.com" else str(domain))

    @contextmanager
    def _open_api(self) -> Iterator[tuple[Any, dict[str, str]]]:
        """Yield E2B's API and the options for its calls. Any error becomes an InputError, with the key redacted."""
        import e2b

        try:
            yield e2b.Sandbox, {"api_key": self.api_key, "domain": self.domain}
        except Exception as error:  # The package raises its HTTP client's errors as well as its own.
            cause = re.sub(re.escape(self.api_key), REDACTED, str(error)) or type(error).__name__
            raise InputError(f"The sandbox service failed: {printable(cause)}") from None

    def create(self, template: str, timeout_s: int) -> Sandbox:
        with self._open_api() as (api, options):
            created = api.create(template=template, timeout=timeout_s, **options)
        host = created.get_host(_BROWSER_PORT)
        token = created._envd_access_token or ""
        query = f"access_token={quote(token, safe='')}"
        live_url = f"https://{host}/novnc/vnc_lite.html?{query}&path={quote(f'websockify?{query}', safe='')}"
        return Sandbox(id=created.sandbox_id, token=token, cdp_url=f"https://{host}/cdp?{query}", live_url=live_url)

    def list_running(self) -> dict[str, str]:
        """Return a mapping from each running sandbox's id to the time at which it will stop by itself."""
        running: dict[str, str] = {}
        with self._open_api() as (api, options):
            pages = api.list(**options)
            while pages.has_next:
                running |= {info.sandbox_id: info.end_at.isoformat() for info in pages.next_items()}
        return running

    def stop(self, sandbox_id: str) -> bool:
        """Stop a sandbox. Return False if it had already stopped."""
        with self._open_api() as (api, options):
            return bool(api.kill(sandbox_id, **options))
