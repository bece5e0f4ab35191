"""Turns the bytes that a page sent or received into text, fields and events. Live runs and HAR files share this."""

import base64
import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.message import Message as MimeHeaders
from email.utils import collapse_rfc2231_value
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote_to_bytes

from w3lib.encoding import html_to_unicode, resolve_encoding, to_unicode

from evaluation.core.limits import MAX_BODY_BYTES, MAX_KEPT_FILE_BYTES, MAX_READ_BODY_BYTES

_BOUNDARY = re.compile(r"\s*(--[^\r\n]{1,200})\r?\n")
_BLANK_LINE = re.compile(r"\r?\n\r?\n")
_DISPOSITION = re.compile(r"^content-disposition:(.{1,2000})", re.IGNORECASE | re.MULTILINE)
_CHARACTER_REFERENCE = re.compile(r"&#([0-9]{3,7});")
_EAST_ASIAN = ("gbk", "gb18030", "big5hkscs", "cp932", "euc_jp", "iso2022_jp", "cp949")
_MISREAD_TYPES = re.compile(r"text/(?!html|xml)[\w.+-]+")
_FROM_WINDOWS_1252 = {ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte)): byte for byte in range(0x80, 0xA0)}
_LINE_END = re.compile(r"\r\n?|\n")


def name_legacy_charset(label: str) -> str:
    """Return the label of the charset in which a page sends its forms, or "" if that is UTF-8 or unknown."""
    codec = resolve_encoding(label) or "utf-8"
    return "" if codec.startswith(("utf", "replacement")) else label


def decode_sent(content: bytes, charset: str) -> str:
    """Decode a value that a page sent. Its forms and links use its own `charset`, while its scripts use UTF-8."""
    codec = resolve_encoding(name_legacy_charset(charset) or "utf-8") or "utf-8"
    with suppress(UnicodeDecodeError):
        text = codecs.getincrementaldecoder("utf-8")().decode(content, final=len(content) < MAX_BODY_BYTES)
        # Some East Asian text is also valid UTF-8, for letters that such a page is unlikely to send: 木 and ľ.
        is_chance = codec in _EAST_ASIAN and max(text, default="") < "\u0800"
        if not is_chance or "\ufffd" in to_unicode(content, codec):
            return text
    return to_unicode(content, codec)


def restore_characters(value: str, charset: str) -> str:
    """Undo the `&#10003;` that a form writes for a character which its page's charset lacks."""

    def restore(found: re.Match[str]) -> str:
        number = int(found[1])
        return chr(number) if 0x7F < number < 0xD800 or 0xDFFF < number <= 0x10FFFF else found[0]

    return _CHARACTER_REFERENCE.sub(restore, value) if charset else value


def read_form(text: str, charset: str = "") -> list[tuple[str, str]]:
    """Parse a query or a form's body.

    If the page's `charset` is unknown, text that is not UTF-8 is read as GBK, which older Chinese sites send.
    """
    if charset:
        fields = (field.replace("+", " ").partition("=") for field in text.split("&") if field)
        return [(_unquote(name, charset), _unquote(value, charset)) for name, _, value in fields]
    try:
        return parse_qsl(text, keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        return parse_qsl(text, keep_blank_values=True, encoding="gb18030")


def _unquote(text: str, charset: str) -> str:
    return restore_characters(decode_sent(unquote_to_bytes(text.encode(errors="replace")), charset), charset)


class Part(NamedTuple):
    """One part of a multipart form."""

    name: str
    value: str
    file_name: str | None = None


def _split_parts(body: str) -> tuple[str, list[tuple[str, str]]]:
    """Return a multipart body's boundary, and each part's headers and content. The body may have been cut short."""
    if (boundary := _BOUNDARY.match(body)) is None:
        return "", []
    pieces = (piece.removesuffix("\r") for piece in body[boundary.end() :].split(f"\n{boundary[1]}"))
    halves = (_BLANK_LINE.split(piece.lstrip("\r\n"), maxsplit=1) for piece in pieces)
    return boundary[1], [(half[0], half[1]) for half in halves if len(half) == 2]


def _read_disposition(headers: str, parameter: str) -> str | None:
    disposition = MimeHeaders()
    disposition["Content-Disposition"] = found[1].strip() if (found := _DISPOSITION.search(headers)) else ""
    value = disposition.get_param(parameter, header="Content-Disposition")
    return None if value is None else collapse_rfc2231_value(value).replace("%22", '"')


def read_multipart(body: str) -> Iterator[Part]:
    for headers, content in _split_parts(body)[1]:
        if name := _read_disposition(headers, "name"):
            yield Part(name, content, _read_disposition(headers, "filename"))


def write_multipart(parts: Iterable[Part]) -> str:
    def describe(part: Part) -> tuple[str, str]:
        named = {"name": part.name, "filename": part.file_name}
        escaped = {key: re.sub(r"[\r\n]", " ", text).replace('"', "%22") for key, text in named.items() if text}
        return "Content-Disposition: form-data" + "".join(f'; {k}="{text}"' for k, text in escaped.items()), part.value

    return _join_parts("--webbench-boundary", map(describe, parts))


def _join_parts(boundary: str, parts: Iterable[tuple[str, str]]) -> str:
    return "".join(f"{boundary}\r\n{headers}\r\n\r\n{content}\r\n" for headers, content in parts) + f"{boundary}--\r\n"


def _read_text(content: bytes) -> str | None:
    """Return bytes as UTF-8 text, or None if they are binary."""
    with suppress(UnicodeDecodeError):
        return None if b"\0" in content else content.decode()
    return None


def _leave_out_files(content: bytes) -> bytes:
    """Replace each large or binary file of a multipart body by its size, so that the fields around it are kept."""
    boundary, parts = _split_parts(content.decode("latin-1")) if content.startswith(b"--") else ("", [])

    def shorten(headers: str, part: str) -> tuple[str, str]:
        is_kept = len(part) <= MAX_KEPT_FILE_BYTES and _read_text(part.encode("latin-1")) is not None
        return headers, part if is_kept or "filename" not in headers else f"[{len(part)} bytes]"

    shortened = [shorten(*part) for part in parts]
    return content if shortened == parts else _join_parts(boundary, shortened).encode("latin-1")


def _decompress(content: bytes, content_encoding: str) -> bytes:
    """Return the start of a compressed body. Pages often name no encoding, and HAR files name one already undone."""
    if content.startswith(b"\x28\xb5\x2f\xfd"):
        import zstandard

        with suppress(zstandard.ZstdError), zstandard.ZstdDecompressor().stream_reader(content) as reader:
            return reader.read(MAX_READ_BODY_BYTES)
    is_deflated = "deflate" in content_encoding.lower()
    if is_deflated or content.startswith((b"\x1f\x8b", b"\x78\x01", b"\x78\x9c", b"\x78\xda")):
        for window_bits in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS)[: 1 + is_deflated]:
            with suppress(zlib.error):
                unpacker = zlib.decompressobj(window_bits)
                unpacked = unpacker.decompress(content, MAX_READ_BODY_BYTES)
                if unpacker.eof or len(unpacked) == MAX_READ_BODY_BYTES:
                    return unpacked
    return content


def unpack_sent(content: bytes, content_encoding: str = "") -> bytes:
    """Return a request's body decompressed and without its files' content, or b"" if it is binary."""
    content = _leave_out_files(_decompress(content, content_encoding))
    return b"" if b"\0" in content[:MAX_BODY_BYTES] else content


def decode_sent_body(content: bytes, content_type: str, charset: str) -> str:
    """Decode an unpacked request body, by the charset that it declares or else by its page's."""
    return decode_sent(content, read_declared_charset(content_type) or charset)


def read_declared_charset(content_type: str) -> str:
    """Return the legacy charset that a Content-Type header names, or ""."""
    label = re.search(r"""charset\s*=\s*["']?([\w.:-]{1,40})""", content_type, re.IGNORECASE)
    return name_legacy_charset(label[1]) if label else ""


def decode_received(content: bytes, content_type: str) -> str:
    """Decode a response's body as a browser does. Return "" if it is binary."""
    _, text = html_to_unicode(content_type, content)
    return "" if "\0" in text else text


def restore_misread(text: str, content_type: str) -> bytes | None:
    """Return the bytes of a UTF-8 response that was read as Windows-1252, or None if it was not.

    Chromium's tools read it so if its type is text and names no charset.
    """
    with suppress(UnicodeEncodeError):
        if _MISREAD_TYPES.fullmatch(content_type):
            content = text.translate(_FROM_WINDOWS_1252).encode("latin-1")
            return content if _read_text(content) else None
    return None


def decode_binary_frame(encoded: str) -> str | None:
    """Return the text in a WebSocket's binary message, which is given as Base64, or None if it holds none."""
    with suppress(ValueError):
        return _read_text(base64.b64decode(encoded)) or None
    return None


class EventStream:
    """Splits a `text/event-stream` into its events, as the bytes arrive."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._line = ""
        self._after_return = False
        self._name = ""
        self._data: str | None = None

    def feed(self, chunk: bytes) -> list[tuple[str, str]]:
        """Return the name and data of each event that this chunk completes. An unnamed event's name is ""."""
        if not (text := self._decoder.decode(chunk)):
            return []
        text, self._after_return = text.removeprefix("\n" if self._after_return else ""), text.endswith("\r")
        *lines, rest = _LINE_END.split(self._line + text)
        self._line = rest[:MAX_BODY_BYTES]
        events = []
        for line in lines:
            field, _, value = line.partition(":")
            value = value.removeprefix(" ")
            if field == "event":
                self._name = value
            elif field == "data":
                self._data = (value if self._data is None else f"{self._data}\n{value}")[:MAX_BODY_BYTES]
            elif not line:
                if self._data is not None:
                    events.append((self._name, self._data))
                self._name, self._data = "", None
        return events
