"""Implements the `service` provider, which calls a team's own service with the URL and the prompt, never a rule."""

import base64
import posixpath
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx2

from evaluation.core.bodies import read_form
from evaluation.core.secrets import SecretScrubber
from evaluation.core.tasks import Task
from evaluation.core.traffic import read_json_body, split_url
from evaluation.families.fetch.providers.base import CallError, Ready, Returned, check_length, fail_call, find_pause
from evaluation.families.fetch.providers.http import decode_body, read_reply
from evaluation.families.fetch.providers.http_client import Client, Reply, UnreachableError
from evaluation.families.fetch.providers.templates import ReplyPointers, Template
from evaluation.kinds.fetch import Call, Delivered


def _resolve_pointer(document: Any, pointer: str | None) -> Any:
    """Return the value at a JSON Pointer, or None if there is none."""
    with suppress(LookupError, ValueError, TypeError):
        for part in pointer.split("/")[1:] if pointer is not None else ():
            name = part.replace("~1", "/").replace("~0", "~")
            document = document[int(name)] if isinstance(document, list) else document[name]
        return None if pointer is None else document
    return None


def _read_document(reply: Reply, pointers: ReplyPointers, task: Task, scrubber: SecretScrubber) -> Returned:
    """Read a JSON reply, taking each part from where the template points."""
    document = read_json_body(decode_body(reply))

    def read(pointer: str | None, kind: type) -> Any:
        return found if type(found := _resolve_pointer(document, pointer)) is kind else kind()

    files = {}
    with suppress(ValueError):
        if content := scrubber.scrub_bytes(base64.b64decode(read(pointers.file, str), validate=True)):
            files[Delivered.of(posixpath.basename(split_url(task.start_url or "").path) or "file", content)] = content
    if error := _resolve_pointer(document, pointers.error):
        return Returned(fail_call("The service reported an error.", scrubber.scrub_text(str(error))))
    if not isinstance(_resolve_pointer(document, pointers.text), str) and not files:
        message = f"The service's reply has no text at {pointers.text or 'its root'}."
        return Returned(fail_call(message, scrubber.scrub_text(decode_body(reply))), false_start=True)
    check_length(len(text := read(pointers.text, str)))
    status_code = read(pointers.status_code, int)
    call = Call(
        text=text,
        title=scrubber.scrub_text(read(pointers.title, str))[:10_000],
        final_url=scrubber.scrub_text(read(pointers.final_url, str))[:10_000],
        status_code=status_code if 0 < status_code < 1000 else None,
        metadata=read(pointers.metadata, dict),
        files=list(files),
    )
    return Returned(call, {file.sha256: content for file, content in files.items()})


def _read_whole(reply: Reply, scrubber: SecretScrubber) -> Returned:
    """Read a reply whose whole body is the text or the file.

    A file's name and type come from the headers and the path. The status and the URL are dropped, since they are the
    service's and not the page's.
    """
    headers = httpx2.Headers([(name, scrubber.scrub_bytes(value)) for name, value in reply.headers.raw])
    url = httpx2.URL(path=quote(f"/{posixpath.basename(scrubber.scrub_text(reply.url.path))[-200:]}"))
    returned = read_reply(Reply(url, reply.status_code, headers, scrubber.scrub_bytes(reply.content)))
    return replace(returned, call=returned.call.model_copy(update={"status_code": None, "final_url": ""}))


async def _call(template: Template, key: str, client: Client, task: Task, scrubber: SecretScrubber) -> Returned:
    """Call the service once. Redirects are not followed, since they would send the key elsewhere."""
    try:
        request = httpx2.Request(**template.fill(task.start_url or "", str(task.details.get("task_prompt", "")), key))
        reply = await client.send(request)
    except UnreachableError as error:
        return Returned(Call(ok=False, error=f"The service is unreachable. {error}"), retry_after_s=0, false_start=True)
    except CallError as error:
        error.quoted = scrubber.scrub_text(error.quoted)
        raise
    except (httpx2.InvalidURL, ValueError):
        raise CallError("The template gives no valid request for this task.") from None
    if not 200 <= reply.status_code < 300:
        failed = fail_call(f"The service answered {reply.status_code}.", scrubber.scrub_text(decode_body(reply)))
        pause_s = find_pause(reply.status_code, reply.headers.get("retry-after", ""))
        return Returned(failed, retry_after_s=pause_s, false_start=reply.status_code == 401)
    return _read_document(reply, template.reply, task, scrubber) if template.reply else _read_whole(reply, scrubber)


async def _fetch(template: Template, key: str, client: Client, task: Task) -> Returned:
    scrubber = SecretScrubber([key])
    body = template.body if isinstance(template.body, dict) else {}
    written = (*template.headers.items(), *read_form(split_url(template.url).query), *body.items())
    scrubber.learn_named((name, value) for name, value in written if isinstance(value, str))
    returned = await _call(template, key, client, task, scrubber)
    return replace(returned, call=scrubber.scrub(returned.call))


@asynccontextmanager
async def open_service(template: Template, key: str, client: Client) -> AsyncIterator[Ready]:
    yield Ready(template.version, partial(_fetch, template, key, client))
