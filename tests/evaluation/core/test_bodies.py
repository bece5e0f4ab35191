"""Request bodies, charsets and event streams, as rules read them."""

import gzip
import json
import zlib
from urllib.parse import quote_plus

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.core.bodies import EventStream, Part, decode_sent_body, read_multipart, unpack_sent, write_multipart
from evaluation.core.limits import MAX_READ_BODY_BYTES
from evaluation.core.redaction import redact
from evaluation.core.secrets import SecretScrubber
from evaluation.core.traffic import Capture, ConsoleLine, Request, StreamMessage

seeded = settings(derandomize=True, max_examples=100, deadline=None)


def multipart(*parts):
    head = b"--b\r\nContent-Disposition: form-data; "
    return b"".join(head + names + b"\r\n\r\n" + value + b"\r\n" for names, value in parts) + b"--b--\r\n"


def read(content, encoding="", charset=""):
    body = decode_sent_body(unpack_sent(content, encoding), "", charset)
    return Request(url="/", body=body, charset=charset).read_parameters()


def test_a_form_keeps_every_field_around_its_files():
    content = multipart(
        (b'name="photo"; filename="a b.png"\r\nContent-Type: image/png', b"\x89\0" * 100_000),
        (b'name="note"', b"one\r\n\r\n--two"),
        (b"name=size\r\nContent-Type: text/plain", b"L"),
        (b'name="order"; filename="blob"', b'{"sku": "oak"}'),
        (b'name="none"; filename=""', b""),
    )
    fields = {"photo": "a b.png", "note": "one\r\n\r\n--two", "size": "L", "order.sku": "oak", "none": ""}
    assert read(content) == {name: [value] for name, value in fields.items()}


@pytest.mark.parametrize(
    ("compress", "encoding"),
    [
        (gzip.compress, "gzip"),
        (gzip.compress, ""),
        (zlib.compress, "deflate"),
        (lambda content: zlib.compress(content, wbits=-15), "deflate"),
        (zstandard.compress, "zstd"),
        (bytes, "gzip"),
        (bytes, "deflate"),
    ],
)
def test_a_compressed_body_is_read(compress, encoding):
    assert read(compress(b'{"sku": "oak"}'), encoding) == {"sku": ["oak"]}


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_decompression_is_bounded(compress):
    assert len(unpack_sent(compress(b"a" * 3 * MAX_READ_BODY_BYTES))) == MAX_READ_BODY_BYTES


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("Shift_JIS", "cp932", "髙い椅子 ソ"),
        ("windows-1251", "cp1251", "дуб ✓"),
        ("windows-1252", "cp1252", "café €5"),
        ("EUC-KR", "cp949", "참나무"),
        ("GBK", "gbk", "木"),  # Its bytes are also valid UTF-8.
        ("ISO-2022-JP", "iso2022_jp", "椅子"),
        ("GBK", "utf-8", "橡木"),  # A script sends UTF-8 from any page.
        ("windows-1252", "utf-8", "café"),
    ],
)
def test_queries_and_forms_are_read_in_their_pages_charset(charset, codec, text):
    content = text.encode(codec, "xmlcharrefreplace")
    request = Request(url=f"/?q={quote_plus(content)}", body=f"b={quote_plus(content)}", charset=charset)
    assert request.read_parameters() == {"q": [text], "b": [text]}
    assert read(multipart((b'name="m"', content)), charset=charset) == {"m": [text]}


@seeded
@given(st.lists(st.tuples(st.text("ab[] é;", min_size=1).map("n{}n".format), st.text('ab\r\n-é"'))))
def test_multipart_fields_come_back_as_written(fields):
    parts = [Part(*field) for field in fields]
    assert list(read_multipart(write_multipart(parts))) == parts


@seeded
@given(
    st.lists(st.sampled_from([b"--b\r\n", b"\r\n", b"Content-Disposition: a; name*=x'", b"\x1f\x8b"]) | st.binary()),
    st.sampled_from(["", "GBK", "hex", "utf-16", "replacement", "x-user-defined"]),
)
def test_no_body_raises(pieces, charset):
    assert isinstance(read(b"".join(pieces), "deflate", charset), dict)


@seeded
@given(st.sampled_from(["\n", "\r\n", "\r"]), st.integers(1, 20))
def test_an_event_stream_is_split_alike_however_it_arrives(end, size):
    content = "\ufeffdata: é\n\n: ping\n\nevent: done\ndata:a\ndata:  b\nid: 1\n\ndata: cut".replace("\n", end).encode()
    stream = EventStream()
    events = [event for start in range(0, len(content), size) for event in stream.feed(content[start : start + size])]
    assert events == [("", "é"), ("done", "a\n b")]


def test_only_a_capture_with_new_fields_is_format_2():
    old = json.loads(Capture(requests=[Request(url="/")]).model_dump_json())
    assert (old["format"], list(old), list(old["requests"][0])[-1]) == (
        1,
        ["format", "requests", "dropped"],
        "truncated",
    )
    new = Capture(requests=[Request(url="/", messages=[StreamMessage(text="hi")])])
    assert json.loads(new.model_dump_json(exclude_defaults=True))["format"] == 2
    assert Capture.model_validate_json(new.model_dump_json()) == new


def test_secrets_leave_forms_messages_and_the_console():
    form = multipart((b'name="password"\r\nContent-Type: text/plain', b"dummy one\r\ndummy two"), (b'name="q"', b"oak"))
    texts = ['{"access_token": "dummy-91x7"}', '42["login",{"password":"dummy"}]', "hello dummy-91x7"]
    request = Request(url="/", body=form.decode(), messages=[StreamMessage(text=text) for text in texts])
    scrubber = SecretScrubber()
    scrubber.learn_from(request)
    clean = scrubber.clean(Capture(requests=[request], console=[ConsoleLine(level="log", text="got dummy-91x7")]))
    assert "dummy" not in clean.model_dump_json()
    assert redact(request).read_parameters() == {"password": ["[redacted]"], "q": ["oak"]}
