"""HAR entries in the forms that each tool writes."""

import base64
import gzip
import json

import pytest

from evaluation.core.bodies import Part, write_multipart
from evaluation.core.limits import MAX_MESSAGE_CHARACTERS, MAX_STREAM_MESSAGES
from evaluation.core.traffic import Capture, Request
from evaluation.layouts.har import write_har
from evaluation.layouts.har_entries import EntryReader, Har

URL = "https://shop.example/cart"
FORM = "application/x-www-form-urlencoded"


def read(*entries, files=None, creator="a tool", starts=()):
    har = Har.model_validate({"log": {"creator": {"name": creator}, "entries": entries}})
    return [Request(**fields) for fields in EntryReader(har, (files or {}).get, list(starts)).read()]


def entry(url=URL, post=None, headers=None, response=None, **more):
    request = {"url": url, "postData": post, "headers": pairs(**headers or {})}
    return {"request": request, "response": response or {"status": 200}, **more}


def pairs(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def encode(content):
    return {"text": base64.b64encode(content).decode(), "encoding": "base64"}


@pytest.mark.parametrize(
    ("more", "failure", "went_wrong"),
    [
        ({"response": {"status": 0, "_error": "net::ERR_FAILED"}}, "net::ERR_FAILED", True),
        ({"response": {"status": -1, "_failureText": "net::ERR_ABORTED"}}, "net::ERR_ABORTED", True),
        ({"response": {"status": -1}}, "no response", True),
        ({"response": {"status": None, "headers": None, "content": None}, "timings": None}, "no response", True),
        ({"response": {"status": 204, "_error": "net::ERR_ABORTED"}}, "net::ERR_ABORTED", False),
        ({"response": {"status": "200", "_error": None}}, "", False),
        ({"response": {"status": 0}, "_fromCache": "disk"}, "", False),
        ({"response": {"status": 503}}, "", True),
    ],
)
def test_a_request_with_no_answer_went_wrong(more, failure, went_wrong):
    [request] = read(entry(**more))
    assert (request.failure, request.went_wrong) == (failure, went_wrong)


@pytest.mark.parametrize(
    "post",
    [
        {"mimeType": FORM, "params": pairs(sku="oak & é")},
        {"mimeType": FORM, "text": "", "params": pairs(sku="oak+%26+%C3%A9")},
        {"mimeType": "multipart/form-data; boundary=x", "params": pairs(sku="oak & é")},
        {"text": f"Content-Type: {FORM}\r\nContent-Length: 20\r\n\r\nsku=oak+%26+%C3%A9"},
        encode('{"sku": "oak & é"}'.encode()),
        encode(gzip.compress(b"sku=oak+%26+%C3%A9")),
    ],
    ids=["params", "encoded-params", "multipart-params", "leading-headers", "base64", "gzip"],
)
def test_a_body_is_read_in_any_form(post):
    assert read(entry(post=post))[0].read_parameters() == {"sku": ["oak & é"]}


def test_a_listed_file_is_known_by_its_name_and_a_plus_stays_a_plus():
    upload, phone = [{"name": "photo", "fileName": "a.png"}], pairs(phone="+4420")
    found = [
        request.read_parameters() for request in read(entry(post={"params": upload}), entry(post={"params": phone}))
    ]
    assert found == [{"photo": ["a.png"]}, {"phone": ["+4420"]}]


@pytest.mark.parametrize(("header", "meta"), [("; charset=Shift_JIS", ""), ("", "<meta charset=shift_jis>")])
def test_a_pages_charset_decodes_it_and_the_requests_that_it_made(header, meta):
    content = {"mimeType": f"text/html{header}", **encode(f"{meta}椅子".encode("cp932"))}
    page, search = read(
        entry("https://shop.example/a", response={"status": 200, "content": content}),
        entry(f"{URL}?q=%88%D6%8Eq", headers={"Referer": "https://shop.example/a"}),
    )
    assert (page.response_body, search.read_parameters()) == (f"{meta}椅子", {"q": ["椅子"]})


def test_text_that_a_tool_misread_is_restored_and_a_body_that_it_left_out_is_unknown():
    def misread(codec):
        return {"mimeType": "text/plain", "text": "q=дуб".encode().decode(codec)}

    form = write_multipart([Part("photo", "\x89\ufffd", "a.png"), Part("q", misread("latin-1")["text"])])
    [proxied] = read(entry(post={"mimeType": "multipart/form-data", "text": form}), creator="mitmproxy")
    [browsed] = read(entry(headers={"Content-Length": "9"}, response={"status": 200, "content": misread("cp1252")}))
    assert (proxied.read_parameters()["q"], browsed.response_body) == (["q=дуб"], "q=дуб")
    assert (proxied.truncated, browsed.truncated) == (False, True)


def test_a_scripts_request_for_html_is_not_a_page():
    html = {"status": 200, "content": {"mimeType": "text/html"}}
    headers = [{}, {"Sec-Fetch-Dest": "empty"}, {"X-Requested-With": "XMLHttpRequest"}]
    requests = read(*(entry(headers=each, response=html) for each in headers))
    assert [request.resource_type for request in requests] == ["document", "fetch", "fetch"]


def test_messages_are_read_from_each_tool_and_survive_an_export():
    frames = [
        {"type": "send", "time": 1.7e9 + 5, "opcode": 1, "data": "add"},
        {"type": "receive", "time": 1.7e12 + 15_000, "opcode": 2, "data": "AAE="},
        {"type": "error", "time": 1, "opcode": -1, "data": "Broken"},
    ]
    stream = {"status": 200, "content": {"mimeType": "text/event-stream", "text": "event: done\ndata: 1\n\n"}}
    requests = read(
        entry("wss://shop.example/", response={"status": 101}, _webSocketMessages=frames),
        entry(response={"status": 101, "content": {"_file": "m.jsonl"}}, _resourceType="websocket"),
        entry(_eventSourceMessages=[{"time": 1.7e9 + 5, "eventName": "message", "data": "1"}]),
        entry(response=stream),
        entry(response={"status": 0}),
        files={"m.jsonl": "\n".join(map(json.dumps, frames)).encode()},
        starts=[1.7e9, 1.7e9 + 10],
        creator="Webbench",
    )
    socket = [(1, True, "", "add"), (2, False, "", None)]
    found = [[(each.step, each.sent, each.event, each.text) for each in request.messages] for request in requests]
    assert found == [socket, socket, [(1, False, "", "1")], [(None, False, "done", "1")], []]
    again = read(*write_har(Capture(requests=requests))["log"]["entries"], creator="Webbench")
    assert [(r.messages, r.went_wrong) for r in again] == [(r.messages, False) for r in requests]


def test_messages_are_limited_in_each_direction():
    frames = [{"type": "receive", "data": "tick"}] * (MAX_STREAM_MESSAGES + 3) + [
        {"type": "send", "data": "x" * 99_999}
    ]
    [request] = read(entry(_webSocketMessages=frames))
    last = request.messages[-1]
    assert (request.dropped_messages, len(last.text), last.truncated) == (3, MAX_MESSAGE_CHARACTERS, True)
