"""Turning the bytes of a saved file into text."""

import codecs

import pytest

from evaluation.core.errors import InputError
from evaluation.core.text import decode_lossy, decode_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Short texts that a statistical detector misreads, and first letters that hide UTF-16's zero bytes.
TEXTS = [
    "£5 – “x”,id\nx,1\n",
    "naïve €3,id\r\nx,1\r\n",
    "一月任务\nid,question\n1,北京\n",
    "Привет,id\nx,1\n",
    '{"a": "😀"}',
]


@pytest.mark.parametrize("encoding", UNICODE)
def test_unicode_is_read_exactly(encoding):
    late = "id,question\n" * 1000 + "1,café"
    for text in (*TEXTS, late, "😀 " * 2000, ""):
        assert decode_text(text.encode(encoding), "tasks.csv") == text


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("café", "cp1252"), ("Größe", "mac_roman"), ("Łódź", "cp1250"), ("Привет", "cp1251"), ("北京", "gbk")],
)
@pytest.mark.parametrize("line", [2, 3000])
def test_a_code_page_is_refused_at_its_line_and_never_guessed(word, encoding, line):
    content = ("id,question\r\n" * (line - 1) + f"1,{word}\r\n").encode(encoding)
    with pytest.raises(InputError, match=rf"tasks\.csv:{line}: is not UTF-8 text; save it as UTF-8"):
        decode_text(content, "tasks.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (codecs.BOM_UTF8 + b"a\nb\n\xe9", "3: is not UTF-8 text"),
        ("a\nb\nc".encode("utf-16")[:-1], "3: is not UTF-16 text"),
    ],
)
def test_damage_after_a_byte_order_mark_is_refused_at_its_line(content, message):
    with pytest.raises(InputError, match=message):
        decode_text(content, "tasks.csv")


def test_a_log_is_never_refused():
    assert decode_lossy("\x1b[1mOpened 北京".encode("utf-16")) == "\x1b[1mOpened 北京"
    assert decode_lossy(b"caf\xe9") == "caf\ufffd"
