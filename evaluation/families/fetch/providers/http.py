"""Implements the providers that make one plain request: `http`, and `extract` on top of it."""

import asyncio
import html
import posixpath
import re
import warnings
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from email.message import Message
from functools import partial
from html.parser import HTMLParser

import httpx2
from w3lib.encoding import html_to_unicode, read_bom
from w3lib.html import get_meta_refresh

from evaluation.core.tasks import Task
from evaluation.core.text import fix_strings
from evaluation.families.fetch.providers.base import OWN_VERSION, CallError, Ready, Returned, check_length, find_pause
from evaluation.families.fetch.providers.http_client import Client, Reply
from evaluation.kinds.fetch import Call, Delivered
from evaluation.network.cookies import fill_jar

_MAX_REDIRECTS = 10
_LONGEST_REFRESH_S = 10  # A page that waits longer is meant to be read, as one that ends an idle login is.
_HEAD_CHARACTERS = 2**14
_ROOT_OR_COMMENT = re.compile(r"<(?:!--.*?(?:-->|\Z)|(html\s[^>]*))", re.IGNORECASE | re.DOTALL)
_HEADERS = {"User-Agent": OWN_VERSION.replace(" ", "/"), "Accept": "text/html,*/*;q=0.8"}
_TEXT_TYPE = re.compile(r"text/.*|application/(?:.*\+)?(?:json|xml|javascript)")


def read_media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def is_text(media_type: str) -> bool:
    return bool(_TEXT_TYPE.fullmatch(media_type))


def decode_body(reply: Reply) -> str:
    """Decode a body as a browser does: by its byte order mark, header or own declaration, or else by its bytes."""
    content_type = reply.headers.get("content-type", "")
    if read_media_type(content_type).endswith("json"):  # a <meta charset> in one of its strings declares nothing
        content_type += "; charset=utf-8"
    _, text = html_to_unicode(content_type, reply.content, url=str(reply.url))
    return str(fix_strings(text))


def read_reply(reply: Reply) -> Returned:
    """Return a reply as text, or as a delivered file if it is not text."""
    media_type = read_media_type(reply.headers.get("content-type", ""))
    facts = {"status_code": reply.status_code, "final_url": str(reply.url), "metadata": {"content_type": media_type}}
    pause_s = find_pause(reply.status_code, reply.headers.get("retry-after", ""))
    if is_text(media_type) or (not media_type and (read_bom(reply.content)[0] or b"\0" not in reply.content[:1024])):
        check_length(len(text := decode_body(reply)))
        return Returned(Call.model_validate({"text": text, **facts}), retry_after_s=pause_s)
    disposition = Message()
    disposition["Content-Disposition"] = reply.headers.get("content-disposition", "")
    name = fix_strings(disposition.get_filename() or posixpath.basename(reply.url.path) or "file")
    file = Delivered.of(name, reply.content, media_type)
    return Returned(Call.model_validate({"files": [file], **facts}), {file.sha256: reply.content}, pause_s)


def _is_html(call: Call) -> bool:
    return bool(call.text) and "html" in (call.metadata["content_type"] or "html")


class _Attributes(HTMLParser):
    """Holds the attributes of the last start tag that it was fed."""

    found: Mapping[str, str | None] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found = dict(reversed(attrs))  # the first of a repeated name counts


def _read_language(page: str) -> str:
    """Return the `lang` of a page's <html>, or "". Only that tag is parsed, since parsing takes longer than a fetch."""
    tags = (found[1] for found in _ROOT_OR_COMMENT.finditer(page, 0, _HEAD_CHARACTERS) if found[1])
    (attributes := _Attributes()).feed(f"<{next(tags, 'html')}>")
    return (attributes.found.get("lang") or "")[:100]


def _find_refresh(reply: Reply, call: Call) -> httpx2.URL | None:
    """Return the other page to which a meta refresh or a Refresh header soon sends a browser, or None."""
    page = call.text if _is_html(call) else ""
    if not call.files and "refresh" in reply.headers:  # HTML defines the header and the tag by the same steps
        page = f'<meta http-equiv="refresh" content="{html.escape(reply.headers["refresh"])}">{page}'
    delay_s, target = get_meta_refresh(page, str(reply.url))
    if delay_s is None or delay_s > _LONGEST_REFRESH_S or not target or not target.startswith(("http:", "https:")):
        return None
    url = httpx2.URL(target)
    is_reload = (url.origin, url.raw_path) == (reply.url.origin, reply.url.raw_path)
    return None if is_reload else url


async def fetch_over_http(client: Client, task: Task) -> Returned:
    """Fetch the task's URL, following redirects and refreshes. Cookies that it sets are kept only along those."""
    login = client.context.login
    cookies = httpx2.Cookies(fill_jar(login.model_dump()["cookies"] if login else ()))
    headers = _HEADERS | ({"Accept-Language": client.context.locale} if client.context.locale else {})
    try:
        url = httpx2.URL(task.start_url or "")
        for redirects in range(_MAX_REDIRECTS + 1):
            request = httpx2.Request("GET", url, headers=headers)
            if cookies:  # even an empty jar takes long to ask
                cookies.set_cookie_header(request)
            try:
                reply = await client.send(request)
            except CallError as error:
                error.outage &= not redirects  # where a page sends us is no fault of ours
                raise
            if reply.status_code in (301, 302, 303, 307, 308) and "location" in reply.headers:
                url = url.join(reply.headers["location"])
            elif target := _find_refresh(reply, (returned := read_reply(reply)).call):
                url = target
            else:
                if _is_html(returned.call):
                    returned.call.metadata["document_language"] = _read_language(returned.call.text)
                return returned
            cookies.extract_cookies(httpx2.Response(reply.status_code, headers=reply.headers, request=request))
    except (httpx2.InvalidURL, ValueError):
        raise CallError("The address, or one that it redirects to, is not valid.") from None
    raise CallError(f"It redirects more than {_MAX_REDIRECTS} times.")


@asynccontextmanager
async def open_http(client: Client) -> AsyncIterator[Ready]:
    yield Ready(f"{OWN_VERSION}, httpx2 {httpx2.__version__}", partial(fetch_over_http, client))


def _extract(call: Call) -> Call:
    """Replace a call's HTML with its main text, as Markdown."""
    import trafilatura

    kept = {"include_links": True, "include_images": True, "include_tables": True, "include_comments": False}
    text = trafilatura.extract(call.text, call.final_url, output_format="markdown", **kept) or ""  # type: ignore[arg-type]
    check_length(len(text))
    return call.model_copy(update={"text": fix_strings(text)})


@asynccontextmanager
async def open_extract(client: Client) -> AsyncIterator[Ready]:
    warnings.filterwarnings("ignore", "SOCKS support")  # of its own downloader, which is not used
    import trafilatura

    async def fetch(task: Task) -> Returned:
        returned = await fetch_over_http(client, task)
        if not _is_html(returned.call):
            return returned
        return replace(returned, call=await asyncio.to_thread(_extract, returned.call))

    yield Ready(f"{OWN_VERSION}, trafilatura {trafilatura.__version__}", fetch)
