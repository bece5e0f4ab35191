"""Exports suites as a static site, by following the links of the live site's pages as a visitor."""

import html
import io
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, urldefrag

from django.conf import settings
from django.contrib.staticfiles import finders
from django.shortcuts import render
from django.urls import reverse
from PIL import Image

from evaluation.core.errors import InputError
from evaluation.core.progress import Progress, ignore_progress
from evaluation.core.verdicts import COUNTED_STATUSES
from evaluation.stats.failures import CAUSES
from leaderboard.copies.folders import OutputFolder
from leaderboard.copies.paths import PICTURES, SEARCH_PAGE, Contents, Place
from leaderboard.copies.rendering import ORIGIN, fetch, make_request, read_body, release
from leaderboard.copies.rewriting import Element, parse_page, rewrite_page, write_page
from leaderboard.copies.search_index import write_index
from leaderboard.storage.blobs import remembering_documents
from leaderboard.suites.selectors.versions import current_versions
from leaderboard.visibility import Copy

Screenshots = Literal["full", "small", "none"]

_NO_SCREENSHOT = "/static/no-screenshot.svg"
_SMALL_WIDTH_PX = 800
_ENDINGS = {"image/png": ".png", "image/jpeg": ".jpg", "image/webp": ".webp"}
_ABSOLUTE_URL = re.compile(re.escape(ORIGIN.encode()) + rb"""(/[^\s"'<>(){},]*)""")
_IMPORT = re.compile(r'(?:from |new URL\()"(\.\.?/[^"]+)"')


@dataclass(frozen=True)
class Exported:
    sizes: dict[str, int]  # of each file, in bytes
    written: int
    removed: int


def export_site(
    slugs: Sequence[str],
    folder: Path,
    *,
    screenshots: Screenshots = "full",
    base_url: str = "",
    with_archives: bool = False,
    progress: Progress = ignore_progress,
) -> Exported:
    """Write these suites, or every published one, as a site that starts at `folder`/index.html."""
    published = [each.suite.slug for each in current_versions() if each.suite.has_family]
    if unknown := [slug for slug in slugs if slug not in published]:
        raise InputError(f"{unknown[0]} is no published suite. There are: {', '.join(published) or 'none'}")
    if not published:
        raise InputError("There is no published suite to export")
    copy = Copy(slugs=frozenset(slugs or published), base_url=base_url and base_url.rstrip("/") + "/")
    output = OutputFolder(folder)
    with remembering_documents():
        _Export(Contents(sorted(copy.slugs), with_archives=with_archives), copy, output, screenshots).run(progress)
    output.finish()
    return Exported(output.sizes, output.written, output.removed)


class _Export:
    def __init__(self, contents: Contents, copy: Copy, output: OutputFolder, screenshots: Screenshots) -> None:
        self._contents, self._copy, self._output, self._screenshots = contents, copy, output, screenshots
        self._waiting: list[Place] = []
        self._found: dict[str, str | None] = {}  # the file of each place's path, or None if it has none

    def run(self, progress: Progress) -> None:
        self._output.write(".nojekyll", [])  # or GitHub Pages would treat it as a blog's source
        self._add(reverse("home"))
        done = 0
        while self._waiting:  # the latest first, so that an attempt's pages come while its evidence is in memory
            self._write_page(self._waiting.pop())
            done += 1
            progress(done, done + len(self._waiting))

    def _add(self, url: str) -> str | None:
        """Return the path of a URL's file, having written it or queued it. Return None if there is to be none."""
        if url.startswith(settings.STATIC_URL):
            return self._add_static(url.removeprefix(settings.STATIC_URL))
        if (place := self._contents.locate(url)) is None:
            return None
        if place.path not in self._found:
            self._found[place.path] = place.path
            if place.route in PICTURES:
                self._found[place.path] = self._write_picture(place)
            elif place.path.endswith(".html"):
                self._waiting.append(place)
            elif not self._write_file(place):
                self._found[place.path] = None
        return self._found[place.path]

    def _add_static(self, name: str) -> str | None:
        if (path := f"static/{name}") not in self._found:
            source = finders.find(name)
            self._found[path] = source and path
            content = Path(source).read_bytes() if source else b""
            if source:
                self._output.write(path, [content])
            for imported in _IMPORT.findall(content.decode()) if name.endswith(".js") else ():
                self._add_static(posixpath.normpath(posixpath.join(posixpath.dirname(name), imported)))
        return self._found[path]

    def _write_page(self, place: Place) -> None:
        content = self._render_search() if place.path == SEARCH_PAGE else read_body(fetch(place.url, self._copy))
        folder = posixpath.dirname(place.path)

        def locate(element: Element, target: str) -> str | None:
            url, fragment = urldefrag(target)
            found = self._contents.locate(url)
            if found and found.route == "beside" and place.route not in ("compare", "beside"):
                return None  # each attempt has one with every other agent
            if (path := self._add(url)) is None:
                return None
            query = found.query if found else ""
            if found and found.route == "attempt" and query and fragment in ("", "player"):
                query, fragment = "", f"step-{dict(parse_qsl(query))['step']}"  # which also works without scripts
            return (
                posixpath.relpath(f"/{path}", f"/{folder}")
                + f"?{query}" * bool(query)
                + f"#{fragment}" * bool(fragment)
            )

        rewrite_page(page := parse_page(content), place.url, locate)
        self._output.write(place.path, [self._replace_origin(write_page(page))])

    def _replace_origin(self, content: bytes) -> bytes:
        """Make the absolute URLs in text lead to the copy. With no base URL, they are relative to its root."""

        def replace(found: re.Match[bytes]) -> bytes:
            return (self._copy.base_url + (self._add(html.unescape(found[1].decode())) or "")).encode()

        return _ABSOLUTE_URL.sub(replace, content)

    def _write_file(self, place: Place) -> bool:
        response = fetch(place.url, self._copy)
        try:
            if response.status_code == 503:
                raise InputError(f"The site is too busy to build {place.url}. Export again")
            if response.status_code != 200:
                return False
            chunks: Iterable[bytes] = response
            if place.path.endswith((".csv", ".jsonl", ".md", ".tex", ".atom")):
                chunks = [self._replace_origin(b"".join(chunks))]
            self._output.write(place.path, chunks)
        finally:
            release(response)
        return True

    def _write_picture(self, place: Place) -> str | None:
        if self._screenshots == "none":
            return self._add(_NO_SCREENSHOT)
        shrinks = self._screenshots == "small" and place.route != "thumbnail"
        stem = place.path + "-shrunk" * shrinks
        if kept := next((stem + each for each in _ENDINGS.values() if self._output.keep(stem + each)), None):
            return kept
        response = fetch(place.url, self._copy)
        content = read_body(response)
        if response.status_code != 200:
            return self._add(_NO_SCREENSHOT)
        shrunk = _shrink(content) if shrinks else None
        path = stem + (".jpg" if shrunk else _ENDINGS.get(response["Content-Type"], ".png"))
        self._output.write(path, [shrunk or content])
        return path

    def _render_search(self) -> bytes:
        entries = list(self._contents.submissions)
        for submission in entries:
            script = write_index(submission, lambda url: f"../{self._add(url)}")
            self._output.write(f"search/{submission.pk}.js", [script])
        latest = {each.suite_id: each for each in self._contents.versions}.values()
        context = {"entries": entries, "latest": list(latest), "statuses": COUNTED_STATUSES, "causes": CAUSES.values()}
        return render(make_request(reverse("search"), self._copy), "copies/search.html", context).content


def _shrink(content: bytes) -> bytes | None:
    """Return a smaller JPEG of the picture, or None if it is damaged or would be no smaller."""
    try:
        image = Image.open(io.BytesIO(content)).convert("RGB")
    except (OSError, ValueError, SyntaxError):
        return None
    image.thumbnail((_SMALL_WIDTH_PX, 60_000))
    image.save(saved := io.BytesIO(), "JPEG", quality=55)
    return saved.getvalue() if saved.tell() < len(content) else None
