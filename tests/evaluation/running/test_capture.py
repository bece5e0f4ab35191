"""What an attempt records of a page's traffic, in real Chromium."""

import pytest

from evaluation.agents.actions import Click, Navigate
from evaluation.browser.hosts import BrowserSettings
from evaluation.network.guard import Guard, read_allowed
from tests.support.live_site import serve_live_site
from tests.support.traps import BIG, CORNER

CLICK = Click(point=CORNER)
POST = "const post = (url, body, more) => fetch(url, { method: 'POST', body, ...more }).catch(() => {});"


@pytest.fixture
def site():
    with serve_live_site() as served:
        yield served


def by_path(evidence):
    return {"/" + request.url.split("/", 3)[3].partition("?")[0]: request for request in evidence.capture.requests}


def test_a_body_is_recorded_however_it_was_built_and_wherever_it_was_sent(run, site):
    for name in ("worker", "shared", "frame", "tab"):
        site.page(f"{POST} post('/from-{name}', new Blob(['sku=oak']))", f"/{name}.js")
        site.page(f"<script src=/{name}.js></script>", f"/{name}")
    before = f"""{POST}
      const blob = new Blob(['{{"sku": "oak"}}']), form = new FormData();
      form.append("photo", new File([new Uint8Array(200000)], "a.png"));
      form.append("sku", "oak");
    """
    script = f"""
      post("/blob", blob); post("/form", form); navigator.sendBeacon("/beacon", blob);
      post("/stream", blob.stream(), {{ duplex: "half" }});
      post("/gzip", await new Response(blob.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer());
      post("/binary", new Uint8Array(3));
      new Worker("/worker.js"); new SharedWorker("/shared.js");
      document.body.insertAdjacentHTML("beforeend", "<iframe src={site.other}/frame></iframe>");
    """
    leave = """
      onpagehide = () => (navigator.sendBeacon("/leaving", blob), post("/kept-alive", blob, { keepalive: true }));
      location = "/tab"
    """
    requests = by_path(run(site.clicks(script, leave, before=before), CLICK, CLICK))
    paths = ["/blob", "/form", "/beacon", "/stream", "/gzip", "/leaving", "/kept-alive"]
    paths += ["/from-worker", "/from-shared", "/from-frame", "/from-tab"]
    found = {path: request.read_parameters().get("sku") for path, request in requests.items() if request.body}
    assert found == {path: ["oak"] for path in paths}
    assert requests["/leaving"].status == 200
    assert requests["/form"].read_parameters()["photo"] == ["a.png"]
    assert (requests["/binary"].body, requests["/binary"].truncated) == (None, True)


@pytest.mark.parametrize("relation", ["opener", "noopener"])
def test_a_new_tabs_form_and_each_hop_of_its_redirect_are_recorded_once(run, site, relation):
    site.page("", "/send", 303, location="/done")
    site.page("Done<script>fetch('/first')</script>", "/done")
    form = f"<form rel={relation} method=post action=/send target=_blank enctype=multipart/form-data><input name=sku value=oak>"
    evidence = run(site.page(f"{form}<input type=file name=photo><button {BIG}>"), CLICK)
    requests = evidence.capture.requests[1:]
    assert [(r.step, r.method, r.url.removeprefix(site.address), r.resource_type, r.status) for r in requests] == [
        (1, "POST", "/send", "document", 303),
        (1, "GET", "/done", "document", 200),
        (1, "GET", "/first", "fetch", 200),
    ]
    assert requests[0].read_parameters() == {"sku": ["oak"], "photo": [""]}
    assert requests[1].response_body.startswith("Done")


def test_forms_and_responses_are_read_in_their_own_charset(run, site):
    site.page("дуб".encode("cp1251"), "/declared", content_type="text/plain; charset=windows-1251")
    site.page("дуб", "/undeclared", content_type="text/plain")
    script = "<script>for (const url of ['/declared', '/undeclared']) fetch(url).then((reply) => reply.text())</script>"
    for path, form in {
        "/": "action=/get",
        "/get": "method=post action=/post",
        "/post": "method=post enctype=multipart/form-data action=/parts",
    }.items():
        page = f"<meta charset=shift_jis><form {form}><input name=q value='椅子&#10003;'><button {BIG}></form>{script * (path == '/')}"
        site.page(page.encode("cp932"), path, content_type="text/html")
    requests = by_path(run(f"{site.address}/", CLICK, CLICK, CLICK))
    assert [requests[path].read_parameters() for path in ("/get", "/post", "/parts")] == [{"q": ["椅子✓"]}] * 3
    assert [requests[path].response_body for path in ("/declared", "/undeclared")] == ["дуб", "дуб"]
    assert "椅子" in requests["/"].response_body


def test_a_form_may_name_its_own_charset_and_scripts_send_utf_8_from_any_page(run, site):
    script = "<script>fetch('/script', { method: 'POST', body: 'q=' + encodeURIComponent('caf\\xe9') })</script>"
    form = f"<form action=/find accept-charset=euc-jp><input name=q value=椅子><button {BIG}></form>"
    requests = by_path(run(site.page((form + script).encode("gbk"), content_type="text/html; charset=gbk"), CLICK))
    assert [requests[path].read_parameters() for path in ("/find", "/script")] == [{"q": ["椅子"]}, {"q": ["café"]}]


def test_messages_are_recorded_at_their_steps_without_secrets(run, site):
    before = "const socket = new WebSocket('/socket'); socket.onopen = () => socket.send(new Uint8Array(2))"
    script = """
      socket.send('{"password": "dummy-pass-55"}');
      const source = new EventSource("/chunks?source");
      source.addEventListener("last", () => source.close());
      (await fetch("/chunks?fetched")).text()
    """
    socket, *streams = (
        request for request in run(site.clicks(script, before=before), CLICK).capture.requests if request.messages
    )
    hidden = '{"password": "[redacted]"}'
    assert (socket.resource_type, socket.status) == ("websocket", 101)
    assert [(m.step, m.sent, m.text) for m in socket.messages] == [
        (0, True, None),
        (0, False, None),
        (1, True, hidden),
        (1, False, hidden),
    ]
    assert [[(m.step, m.event, m.text) for m in stream.messages] for stream in streams] == [
        [(1, "", "one"), (1, "last", "twö")]
    ] * 2


def test_the_console_is_evidence_that_the_agent_is_not_shown(run, site):
    script = """
      console.warn("%cLow %s", "color: red", "stock", { left: 2, token: "a81Kx9Qw3Zp7" }, [true, null], 0, false);
      for (let n = 0; n < 205; n++) console.log(n);
      setTimeout(() => { throw new RangeError("No such shelf") });
      eval("1")
    """
    evidence = run(site.clicks(script, content_security_policy="script-src 'self'"), CLICK)
    warning, *_, thrown, rejection = (
        line for line in evidence.capture.console if line.level in ("warning", "exception")
    )
    assert (warning.step, warning.source) == (1, f"{site.address}/main.js:3")
    assert warning.text == 'Low stock {"left": 2, "token": "[redacted]"} [true, null] 0 false'
    assert rejection.text.startswith("Uncaught (in promise) EvalError")
    assert thrown.text.splitlines() == ["Uncaught RangeError: No such shelf", f"    at {site.address}/main.js:5:32"]
    assert evidence.capture.dropped_console_lines == 5
    assert "shelf" not in repr(run.seen) + repr(evidence.trajectory)


def test_a_service_workers_traffic_is_recorded_once_as_the_server_saw_it(run, site):
    site.page("", "/refused", 500)
    worker = """
      fetch("/own");
      onactivate = (event) => event.waitUntil(clients.claim());
      onfetch = (event) => {
        const name = event.request.url.split("/").pop();
        if (name === "passed") event.respondWith(fetch(event.request));
        if (name === "refused") event.respondWith(fetch(event.request).then(() => new Response("Queued")));
        if (name === "made-up") event.respondWith(new Response("Fine"));
      };
    """
    site.page(worker, "/worker.js")
    before = f"{POST} navigator.serviceWorker.register('/worker.js'); const ready = new Promise((resolve) => navigator.serviceWorker.oncontrollerchange = resolve)"
    script = "await ready; for (const name of ['passed', 'refused', 'made-up', 'ignored']) await post(name, new Blob(['a=1']))"
    requests = run(site.clicks(script, before=before), CLICK).capture.requests
    assert [
        (r.url.rpartition("/")[2], r.body, r.status, r.from_service_worker)
        for r in requests
        if r.resource_type in ("fetch", "xhr")
    ] == [
        ("own", None, 200, False),
        ("passed", "a=1", 200, False),
        ("refused", "a=1", 500, False),
        ("made-up", "a=1", 200, True),
        ("ignored", "a=1", 200, False),
    ]


@pytest.mark.slow
def test_the_guard_covers_service_workers_and_shared_workers(run, site):
    with serve_live_site() as inner:
        reach = f"fetch('{inner.address}/' + constructor.name, {{ mode: 'no-cors' }}).catch(() => {{}})"
        url = site.clicks("new SharedWorker('/worker.js'); await navigator.serviceWorker.register('/worker.js')")
        site.page(f"const tried = {reach}; oninstall = (event) => event.waitUntil(tried)", "/worker.js")
        browser = BrowserSettings(guard=Guard(read_allowed([site.address.removeprefix("http://")])))
        requests = run(url, CLICK, browser=browser).capture.requests
    assert [request.went_wrong for request in requests if request.url.startswith(inner.address)] == [True, True]
    assert inner.asked == []


def test_a_wall_is_blocked_and_an_apps_own_refusal_is_not(run, site):
    pages = {
        "bare": ("<h1>Zugriff verweigert</h1>", 403, True),
        "empty": ("", 403, True),
        "limited": ("<a href=/>Home</a> Slow down", 429, True),
        "signed": ("<a href=/help>Help</a> Access denied. Reference #18.2", 403, True),
        "own": ("<a href=/>Dashboard</a> Only admins may see this", 403, False),
        "article": ("<h1>Access Denied</h1>", 200, False),
        "xhr": ("<script>fetch('/bare')</script><iframe src=/bare></iframe>", 200, False),
    }
    moves = [Navigate(url=site.page(content, f"/{name}", status)) for name, (content, status, _) in pages.items()]
    run(site.page(f"<form method=post action=/bare><button {BIG}>"), CLICK, *moves)
    assert dict(zip(["form", *pages], (seen.blocked for seen in run.seen[1:]), strict=True)) == {"form": False} | {
        name: page[2] for name, page in pages.items()
    }
