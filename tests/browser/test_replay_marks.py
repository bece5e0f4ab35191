import json

import pytest
from playwright.sync_api import expect

from tests.support import journeys
from tests.support.installation import Installation
from tests.support.results import write_folder

SHOWN = "[data-slide]:not([hidden])"
# One spot, a quarter across and three quarters down, on three kinds of screenshot.
WRITINGS = [
    ("click(start_box='(160,270)')", (640, 360), {}),
    ("click(0.25, 0.75)", (360, 640), {}),
    ("click(250, 750)", (1920, 1080), {"coordinate_space": "thousandths"}),
    ("click(320, 540)", (2560, 1440), {"device_scale_factor": 2}),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site, files = Installation(tmp_path_factory.mktemp("marks")), {}
    requests = [{"url": f"{journeys.SITE}/list?c={n}", "timestamp": n, "post_data": '{"a":1}'} for n in range(150)]
    requests.append({"url": f"{journeys.SITE}/list?c=lamps"})
    for n, (action, size, declared) in enumerate(WRITINGS):
        actions = [action, "type(content='<b>hi</b>')"]
        files |= journeys.files_of("/lamps", ids=[f"t{n}"], size=size, requests=requests, actions=actions, **declared)
    (site.folder / "tasks.json").write_text(json.dumps(journeys.rows(4)))
    results = write_folder(site.folder / "results", files)
    site.run("import", results, "--suite", "shop", "--agent", "A", "--tasks", site.folder / "tasks.json")
    with site.serve(command="web"):
        yield site


@pytest.mark.parametrize("width", [1360, 390])
def test_a_mark_lies_on_its_spot_of_the_untouched_screenshot(new_page, width):
    page = new_page(viewport={"width": width, "height": 800})
    for number, (_, size, _) in enumerate(WRITINGS, start=1):
        page.goto(f"/attempts/{number}/", wait_until="networkidle")
        image = page.locator(f"{SHOWN} img")
        assert page.request.get(image.get_attribute("src")).body() == journeys.picture(size)
        frame, ring = page.locator(f"{SHOWN} img, {SHOWN} .ring").evaluate_all(  # at one moment of the layout
            "found => found.map(each => each.getBoundingClientRect().toJSON())"
        )
        scale = min(frame["width"] / size[0], frame["height"] / size[1])
        spot = (frame["x"] + frame["width"] / 2 - size[0] * scale / 4, frame["y"] + size[1] * scale * 0.75)
        assert (ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2) == pytest.approx(spot, abs=1.5)
    page.keyboard.press("ArrowRight")
    expect(page.locator(f"{SHOWN} .marks text")).to_have_text("<b>hi</b>")
    page.get_by_label("Marks").uncheck()
    expect(page.locator(f"{SHOWN} .marks")).to_be_hidden()


def test_the_network_panel_filters_in_place_and_a_check_opens_its_request(new_page):
    page = new_page()
    page.goto("/attempts/1/")
    expect(page.locator(".request")).to_have_count(100)
    page.get_by_role("searchbox").fill("c=14")
    expect(page.locator(".request")).to_have_count(11)
    page.locator(".request summary").first.click()
    expect(page.locator(".exchange pre")).to_have_text('{\n  "a": 1\n}')
    page.locator(".checks").get_by_role("link", name="request 151").click()
    expect(page.locator("#request-151 .exchange")).to_contain_text("c=lamps")
    assert page.url.endswith("/attempts/1/")
