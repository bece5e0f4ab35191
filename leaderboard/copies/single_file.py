"""Writes one replay as a single HTML file, with its pictures, scripts and panels inside as data URLs."""

import base64
import hashlib
import json
import re
from dataclasses import astuple
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

import lxml.html
from django.conf import settings
from django.contrib.staticfiles import finders
from django.urls import resolve

from evaluation.core.limits import MIB
from leaderboard.copies.rendering import ORIGIN, fetch, read_body
from leaderboard.copies.rewriting import Element, parse_page, rewrite_page, write_page
from leaderboard.models import Attempt
from leaderboard.storage.blobs import remembering_documents
from leaderboard.storage.downloads import Download
from leaderboard.visibility import Access, Copy, Requester

MOST_BYTES = 100 * MIB
MOST_PANELS = 1000
MOST_REQUESTS = 500

_PANELS = ("messages", "step-network", "logs", "request")
_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml", ".png": "image/png"}
_IMPORT = re.compile(r'from "\./([^"]+)"')


def plan_replay_file(attempt: Attempt, access: Access, reader: Requester, site_url: str) -> Download:
    copy = Copy(reader, base_url=site_url)
    url = attempt.get_absolute_url()
    page = read_body(fetch(url, copy))

    def write(file: IO[bytes]) -> None:
        with remembering_documents():
            file.write(_Inliner(copy).write(url, page))

    artifacts = list(attempt.artifacts.order_by("pk").values_list("sha256", flat=True))
    return Download(["replay", hashlib.sha256(page).hexdigest(), astuple(access), artifacts, site_url], write)


def _as_data(media_type: str, content: bytes) -> str:
    return f"data:{media_type.replace(' ', '')};base64,{base64.b64encode(content).decode()}"


class _Inliner:
    """Past its limits, a picture or a panel is left on the site."""

    def __init__(self, copy: Copy) -> None:
        self._copy = copy
        self._modules: dict[str, str] = {}
        self._left = {"bytes": MOST_BYTES, "panels": MOST_PANELS, "requests": MOST_REQUESTS}

    def write(self, url: str, content: bytes) -> bytes:
        page = parse_page(content)
        for element in page.xpath("//*[@data-unscripted] | //meta[starts-with(@property, 'og:image')]"):
            element.drop_tree()
        rewrite_page(page, url, self._locate)
        # A module that is a data URL can import only by a name from this map.
        names = lxml.html.Element("script", type="importmap")
        names.text = json.dumps({"imports": self._modules})
        page.head.insert(1, names)
        return write_page(page).replace(ORIGIN.encode(), self._copy.base_url.encode())

    def _locate(self, element: Element, target: str) -> str | None:
        path = unquote(urlsplit(target).path)
        on_site = self._copy.base_url + target
        if path.startswith(settings.STATIC_URL):
            return self._read_static(path.removeprefix(settings.STATIC_URL))
        if element.tag == "a" and not element.xpath("parent::div/parent::details[@data-on-demand]"):
            return None if "viewport" in element.getparent().get("class", "") else on_site
        route = resolve(path).url_name
        budget = "requests" if route == "request" else "panels" if route in _PANELS else "bytes"
        if min(self._left[budget], self._left["bytes"]) <= 0:
            return on_site if element.tag in ("a", "img") else None
        response = fetch(target, self._copy)
        content = read_body(response)
        if route in _PANELS:
            self._left[budget] -= 1
            panel = parse_page(content).find(".//main")
            rewrite_page(panel := parse_page(lxml.html.tostring(panel, encoding="utf-8")), target, self._locate)
            content = write_page(panel)
        self._left["bytes"] -= len(content)
        return _as_data(response["Content-Type"], content) if response.status_code == 200 else on_site

    def _read_static(self, name: str) -> str | None:
        if not (source := finders.find(name)):
            return None
        content, ending = Path(source).read_bytes(), Path(name).suffix
        if ending == ".js":
            folder = name.rpartition("/")[0]
            for imported in _IMPORT.findall(content.decode()):
                if (key := f"{folder}/{imported}") not in self._modules:
                    self._modules[key] = ""
                    self._modules[key] = self._read_static(key) or ""
            content = _IMPORT.sub(rf'from "{folder}/\1"', content.decode()).encode()
        return _as_data(_STATIC_TYPES.get(ending, "application/octet-stream"), content)
