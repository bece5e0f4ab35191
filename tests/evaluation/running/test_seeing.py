"""An agent is shown what a person sees and can operate."""

import pytest

from evaluation.agents.actions import Click, Press, Scroll, Wait
from evaluation.browser import elements, frames
from tests.support.pdfs import write_pdf

PDF = {"Content-Type": "application/pdf"}


@pytest.fixture
def see(run, traps):
    def see(page, *moves):
        evidence = run(traps.page(f"<!doctype html>{page}"), *moves)
        assert evidence.crash is None
        return run.seen[-1]

    return see


def listed(seen):
    return [" ".join(filter(None, [each.role, each.name, each.value, *each.states])) for each in seen.elements]


def click(name):
    return lambda seen: Click(element=next(each.number for each in seen.elements if each.name == name))


def shadow(mode, content, light=""):
    return f"<x-part><template shadowrootmode={mode}>{content}</template>{light}</x-part>"


def test_a_page_that_replaces_built_ins_is_read_like_any_other(see):
    replaced = [
        "window.eval",
        "JSON.stringify",
        "Array.prototype.toJSON",
        "Array.prototype.map",
        "window.getComputedStyle",
        "Element.prototype.getBoundingClientRect",
        "Document.prototype.elementFromPoint",
    ]
    seen = see(
        f"<title>Old</title><script>{' = '.join(replaced)} = () => {{ throw 1 }}</script><p>Hello <a href=/x>there</a>"
    )
    assert (seen.title, seen.text, listed(seen)) == ("Old", "Hello there", ["link there"])


def test_a_page_that_keeps_drawing_itself_anew_is_read(see):
    draw = "setInterval(() => document.body.innerHTML = '<form>Score <input name=matches><input type=hidden name=contains><input type=hidden name=nodeType><a href=/>More</a></form>')"
    seen = see(f"<body><script>{draw}</script>")
    assert (seen.text, listed(seen)) == ("Score More", ["textbox Score", "link More"])


def test_shadow_roots_of_every_sort_and_their_slots(see, run):
    button = "<button><slot></slot></button>"
    parts = [
        shadow("open", button, "Open"),
        shadow("closed", button, "Closed"),
        shadow("closed", shadow("closed", "<a href=/>Deep</a>")),
    ]
    parts += [
        shadow(
            "open",
            "<slot name=b></slot><slot name=a></slot>",
            "<i slot=a>second</i><i slot=b>first</i><i>unslotted</i>",
        )
    ]
    parts += [
        "<div><template shadowrootmode=closed><button style='position:fixed;bottom:0'>Pinned</button></template></div>"
    ]
    seen = see("<br>".join(parts))
    assert listed(seen) == ["button Open", "button Closed", "link Deep", "button Pinned"]
    assert seen.text == run.result.evidence.page_text == "Open\nClosed\nDeep\nfirstsecond\nPinned"


def test_a_closed_root_that_comes_late_is_found(see):
    late = "<x-late id=h></x-late><button onclick=\"h.attachShadow({mode: 'closed'}).innerHTML = '<a href=/>Late</a>'\">Go</button>"
    assert listed(see(late, click("Go"))) == ["link Late", "button Go"]


def test_handlers_that_a_script_sets(see):
    page = """<div id=app style="min-height:100vh"><p id=a>Click</p><p id=b>Property</p><p id=c>Press</p><p id=d>Hover</p><p>Plain</p>
    <ul id=e><li>One<li>Two</ul><p style="cursor:pointer">Pointer <b>within</b></p><p draggable=true>Drag</p>
    <table><tr><td>Town<td><input name=f1></table><span class=bin id="" style="display:inline-block;width:9px;height:9px;background:red" onclick=1></span></div>
    <script>const f = () => {}; app.onclick = b.onclick = e.onclick = f; a.addEventListener("click", f); c.addEventListener("pointerdown", f); d.onmouseenter = f</script>"""
    assert [each.name for each in see(page).elements] == [
        "Click",
        "Property",
        "Press",
        "Hover",
        "",
        "One",
        "Two",
        "Pointer within",
        "Drag",
        "Town",
        "bin",
    ]


def test_what_only_wraps_a_control_is_not_taken_for_one(see):
    page = """<form onclick=1>Name <input></form><span onclick=1><button>Save</button></span><span role=tab><a href=#>Tab</a></span>
    <p onclick=1>Mail from Oslo <button>Delete</button></p>"""
    assert listed(see(page)) == [
        "group",
        "textbox Name",
        "button Save",
        "tab Tab",
        "button Mail from Oslo",
        "button Delete",
    ]


def test_styled_boxes_and_switches_have_their_state(see):
    page = """<label><input type=checkbox checked style="position:absolute;opacity:0;width:0;height:0"><i>On</i></label>
    <input type=radio id=r hidden><label for=r>Off</label> <label><input type=checkbox role=switch checked style="opacity:0">Clear</label>
    <div role=switch aria-checked=true>Aria</div><div role=checkbox aria-checked=mixed>Some</div><button aria-pressed=true>Bold</button>
    <button aria-expanded=false>Menu</button><div role=tablist><div role=tab aria-selected=true>Tab</div></div><button disabled>Pay</button>
    <label><input type=file hidden>Attach</label>"""
    assert listed(see(page)) == [
        "checkbox On checked", "radio Off", "switch Clear checked", "switch Aria checked", "checkbox Some mixed", "button Bold pressed",
        "button Menu collapsed", "tab Tab selected", "button Pay disabled", "file Attach",
    ]  # fmt: skip


def test_names_are_the_browsers_own_and_editors_are_fields(see):
    page = """<span id=a>Billing</span><span id=b hidden>city</span><input aria-labelledby="a b" value=Oslo required>
    <button><svg width=9 height=9><title>Close</title></svg></button><a href=/><img alt=Home width=9 height=9> page<b aria-hidden=true>!</b></a>
    <style>#s::before { content: "Save" }</style><button id=s></button><input type=password placeholder=Word value=x><input type=submit>
    <div contenteditable=plaintext-only aria-label=Note><p>Draft</div><iframe srcdoc="<script>document.designMode = 'on'</script><body aria-label=Letter>Dear"></iframe>
    <img usemap=#m width=40 height=40 src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>"><map name=m><area href=/ alt=North coords=0,0,20,20></map>"""
    assert listed(see(page)) == [
        "textbox Billing city Oslo required", "button Close", "link Home page", "button Save", "password Word filled", "button Submit",
        "textbox Note Draft", "link North", "textbox Letter Dear",
    ]  # fmt: skip


def test_a_code_editor_with_a_hidden_field_is_a_textbox(see):
    page = "<div><textarea aria-label=Code style='position:absolute;opacity:0;width:0'></textarea><pre onmousedown=1 style='cursor:text'>x = 1</pre></div>"
    assert listed(see(page)) == ["textbox Code x = 1"]


def test_text_is_joined_as_it_is_laid_out(see):
    page = """<p><mark>Oa</mark>k at $<!-- -->4<b>2</b>.90</p><div style="display:contents">Through</div><table cellspacing=0 cellpadding=0><tr><td>1<td>2</table>
    <p style="display:flex;gap:8px"><span>Left</span><span>right</span></p><p><b>Two</b> <b>words</b><br>below</p><pre><b>a</b>\n<b>b</b></pre>
    <p style="width:60px">wrapped <b>over</b> lines</p><p dir=rtl>של<b>ו</b>ם 12</p><p style="width:1px">橡木<b>书桌</b>很好</p><p style="text-transform:uppercase">loud</p><style>#p::before { content: "€" }</style><p id=p>5</p>"""
    assert see(f"<meta charset=utf-8>{page}").text.split("\n") == [
        "Oak at $42.90", "Through", "1 2", "Left right", "Two words", "below", "a", "b", "wrapped over lines", "שלום 12", "橡木书桌很好", "LOUD", "€5",
    ]  # fmt: skip


def test_numbers_keep_their_signs_and_their_parts(see):
    page = """<meta charset=utf-8><style>.n::before { content: "-" } .t::before { content: "Total: " } .t::after { content: " ✓" }</style>
    <p>$19<sup>99</sup><p class=n>42.00<p class=t><b>12</b></p><ol start=4><li>Four<li value=9><b>Nine</b></ol>"""
    assert see(page).text.split("\n") == ["$19 99", "-42.00", "Total: 12 ✓", "4. Four", "9. Nine"]


def test_the_ways_of_component_libraries(see):
    page = """<div id=root><ul><li>Static</ul></div><script>for (let n = 0; n < 80; n++) root.addEventListener(n ? `e${n}` : "click", () => {})</script>
    <style>a::after { content: ""; position: absolute; inset: 0 }</style><div style="position:relative">Card<a href=/ aria-label=Open></a></div>
    <span style="display:inline-block;width:20px;height:20px;cursor:pointer"><input type=range value=30 aria-label=Volume style="position:absolute;clip:rect(0 0 0 0)"></span>
    <div style="position:relative;overflow:hidden;height:9px"><div popover=manual id=p style="position:absolute"><button>Over</button></div></div><script>p.showPopover()</script>"""
    assert listed(see(page)) == ["link Open", "slider Volume 30", "button Over"]


def test_text_that_nobody_can_see_is_left_out(see, run):
    styles = [
        "opacity:0",
        "visibility:hidden",
        "height:0;overflow:hidden",
        "color:transparent",
        "font-size:0",
        "text-indent:-9999px",
        "transform:scale(0)",
        "filter:blur(9px)",
    ]
    styles += ["position:absolute;width:1px;height:1px;overflow:hidden", "content-visibility:hidden"]
    page = "".join(f"<div style='{style}'>unseen {number} <b>too</b></div>" for number, style in enumerate(styles))
    seen = see(f"{page}<details><summary>Shown</summary>folded <p>away</details><p style='pointer-events:none'>Inert")
    assert seen.text == run.result.evidence.page_text == "Shown\nInert"


def test_covered_and_clipped_text_is_off_the_screen_but_on_the_page(see, run):
    page = """<style>div { position: relative } i { position: absolute; inset: 0 }</style><div>Covered<i style="background:white"></i></div>
    <div>Faded<i style="background:linear-gradient(red, blue)"></i></div><div>Marked<i style="background:url(/mark.svg)"></i></div>
    <div>Dimmed<i style="background:#0006"></i></div><div style="clip-path:inset(50%)">Cut</div>
    <pre style="height:40px;line-height:20px;overflow:auto">one\ntwo\nthree\nfour</pre>"""
    assert see(page).text == "Marked\nDimmed\none\ntwo"
    assert {"Covered", "four"} <= set(run.result.evidence.page_text.split())


def test_a_long_log_gives_the_lines_in_view(see):
    log = "".join(f"line {number}\n" for number in range(5000))
    seen = see(
        f"<pre id=p style='height:60px;line-height:20px;overflow:auto'>{log}</pre><script>p.scrollTop = 60000</script>"
    )
    assert seen.text == "line 3000\nline 3001\nline 3002"


def test_only_a_modal_dialog_can_be_operated(see):
    page = "<a href=/>Behind</a><p style='position:fixed;left:50%;top:48%'>Under<dialog id=d style='width:300px;height:200px'><button>OK</button></dialog><script>d.showModal()</script>"
    seen = see(page)
    assert (listed(seen), seen.text) == (["button OK"], "Behind\nOK")


def test_any_number_of_frames_and_only_their_visible_parts(see, run, traps):
    other = f"http://localhost:{traps.port}"
    traps.page(lambda: f"<a href=/>Link {len(traps.asked)}</a>", "/in")
    traps.page("<body style='margin:0'><a href=/>Top</a><p style='margin-top:60px'><a href=/>Under</a>", "/half")
    hidden = "".join(
        f"<iframe src=/in {how}></iframe>"
        for how in ("hidden", "width=0 height=0", "style=visibility:hidden", "style=opacity:0")
    )
    many = "".join(f"<iframe src={other * (number % 2)}/in width=80 height=40></iframe>" for number in range(14))
    half = f"<div style='position:relative'><iframe src={other}/half></iframe><div style='position:absolute;inset:50px 0 0;background:white'></div></div>"
    seen = see(f"{hidden}{many}{half}<iframe sandbox srcdoc='<a href=/>Boxed</a>'></iframe>")
    words = [each.name.split()[0] for each in seen.elements]
    assert words == [line.split()[0] for line in seen.text.split("\n")] == ["Link"] * 14 + ["Top", "Boxed"]
    assert run.result.evidence.page_text.count("Link") == 14


def test_a_frame_is_read_again_after_it_changes_process(see, traps):
    traps.page(f"<a href={traps.address}/near>Far</a>", "/far")
    traps.page(f"<a href=http://localhost:{traps.port}/far>Near</a>", "/near")
    assert listed(see("<iframe src=/near></iframe>", click("Near"), click("Far"), click("Near"))) == ["link Far"]


@pytest.mark.parametrize("is_framed", [False, True])
def test_listeners_are_those_of_the_document_that_is_there_now(see, traps, is_framed):
    traps.page("<p id=p>Second</p><script>p.addEventListener('click', () => {})</script>", "/second")
    traps.page(first := "<a href=/second>First</a>", "/first")
    page = f"<iframe src=http://localhost:{traps.port}/first></iframe>" if is_framed else first
    assert listed(see(page, click("First"))) == ["button Second"]


def test_a_frame_is_read_again_after_its_element_is_moved(see):
    page = "<iframe id=f srcdoc='<a href=/>In</a>'></iframe><button onclick='document.body.append(f)'>Move</button>"
    assert listed(see(page, click("Move"))) == ["button Move", "link In"]


@pytest.mark.slow
def test_a_frame_that_hangs_is_reported_and_the_rest_is_read(see, traps, monkeypatch):
    traps.page("<button onclick='setTimeout(() => { while (true); })'>Hang</button>", "/in")
    hang = lambda seen: (monkeypatch.setattr(frames, "FRAME_TIMEOUT_S", 0.5), click("Hang")(seen))[1]  # noqa: E731
    seen = see(f"Fine<iframe src=http://localhost:{traps.port}/in></iframe>", hang)
    assert (seen.text, seen.omitted) == ("Fine", ["A frame does not respond, so its content is missing."])


def test_a_page_that_breaks_our_script_is_reported_and_no_crash(see, run):
    seen = see("<form><input name=getBoundingClientRect></form>", Press(key="tab"))
    assert seen.omitted == ["The page's text and elements could not be read. Use the screenshot."]
    assert "Webbench could not read the page" in run.result.evidence.trajectory.steps[0].events[0].text
    assert run.result.evidence.page_text is None


def test_whatever_is_cut_short_says_so(see, monkeypatch):
    monkeypatch.setattr(elements, "MAX_ELEMENTS", 5)
    monkeypatch.setattr(elements, "MAX_SCREEN_TEXT", 20)
    seen = see(f"<select aria-label=Year>{'<option>1' * 310}</select>{'<button>Press</button> ' * 7}")
    assert (len(seen.elements), len(seen.elements[0].options), len(seen.text)) == (5, 300, 20)
    assert seen.omitted == [
        "“Year” has 10 more options, which can be selected by name.",
        "The list of elements is cut short, and lacks up to 3 more. Use their position.",
        "The text is cut short at 20 characters.",
    ]


@pytest.mark.parametrize(
    ("page", "moves"),
    [
        ("<form method=post action=/a.pdf><button>Open</button></form>", [click("Open")]),
        ("<embed src=/a.pdf width=600 height=400>", []),
    ],
    ids=["posted", "embedded"],
)
def test_a_pdfs_text_reaches_the_agent_and_the_rules_with_one_request(see, run, traps, page, moves):
    traps.page((write_pdf(["Oak table 412"], ["Second page"]), 200, PDF), "/a.pdf")
    assert "Oak table 412" in see(page, *moves).text
    assert run.result.evidence.page_text == "Oak table 412\nSecond page"
    assert traps.asked.count("/a.pdf") == 1


@pytest.mark.slow
def test_all_of_a_long_pdf_comes_into_view_by_scrolling(see, run, traps):
    pages = [[f"Line {page}-{line} {'x' * 60}" for line in range(40)] for page in range(4)]
    traps.page((write_pdf(*pages), 200, PDF), "/a.pdf")
    see("<a href=/a.pdf>Open</a>", click("Open"), Wait(), *[Scroll()] * 8)
    assert run.seen[2].omitted == ["Only part of the PDF's text is given. Scroll for more."]
    assert all(any(line in seen.text for seen in run.seen) for page in pages for line in page)
