"""Serving a file that never changes, once its view has checked who asks."""

import io
from collections.abc import Callable, Iterator
from typing import IO

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header
from werkzeug.http import parse_range_header

_CHUNK_BYTES = 256 * 1024
_FOR_GOOD = f"private, max-age={365 * 24 * 3600}, immutable"  # private, since who may see it can change


class _Part:
    """Django closes this with the response, whether or not it was read."""

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self._file, self._left, self.close = file, stop - start, file.close
        file.seek(start)

    def __iter__(self) -> Iterator[bytes]:
        while self._left and (chunk := self._file.read(min(self._left, _CHUNK_BYTES))):
            self._left -= len(chunk)
            yield chunk


def serve_file(
    request: HttpRequest, tag: str, opener: Callable[[], IO[bytes]], media_type: str, saved_as: str = ""
) -> HttpResponseBase:
    """`tag` names the content. One range is honoured, and several get the whole file."""
    headers = {"ETag": f'"{tag}"', "Cache-Control": _FOR_GOOD, "Accept-Ranges": "bytes"}
    unconditional = HttpResponse(headers=headers)
    if (answer := get_conditional_response(request, headers["ETag"], response=unconditional)) is not unconditional:
        return answer or unconditional
    file = opener()
    size_bytes, asked = file.seek(0, io.SEEK_END), parse_range_header(request.headers.get("Range", "")[:200])
    start, stop, status = 0, size_bytes, 200
    is_current = request.headers.get("If-Range", headers["ETag"]) == headers["ETag"]
    if asked and asked.units == "bytes" and len(asked.ranges) == 1 and is_current:
        start, stop, _ = slice(*asked.ranges[0]).indices(size_bytes)
        if start >= stop:
            file.close()
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size_bytes}"})
        headers["Content-Range"], status = f"bytes {start}-{stop - 1}/{size_bytes}", 206
    if disposition := content_disposition_header(bool(saved_as), saved_as):
        headers["Content-Disposition"] = disposition
    headers["Content-Length"] = str(stop - start)
    return StreamingHttpResponse(_Part(file, start, stop), media_type, status=status, headers=headers)
