"""A run on the practice shop, judged by NavEval in real workers, then read and reviewed in a browser."""

import json

import pytest
from playwright.sync_api import expect

from evaluation.practice.suites.catalogue import SUITES
from tests.support.endpoints import ScriptedModel
from tests.support.installation import Installation, wait_for
from tests.support.judging import findings, read_evidence

pytestmark = pytest.mark.slow


def rule(body):
    cited = [entry["request"] for entry in read_evidence(body)["requests"]]
    return findings(bool(cited), requests=cited[-1:], screenshot=not cited)


@pytest.fixture(scope="module")
def site(tmp_path_factory, shop):
    site = Installation(tmp_path_factory.mktemp("judged"), WEBBENCH_ALLOWED_ADDRESSES=shop.removeprefix("http://"))
    rows = SUITES["practice-navigation"].write_file(shop).content.splitlines()[:10]
    (site.folder / "tasks.jsonl").write_bytes(b"\n".join(rows))
    with ScriptedModel().serve() as site.judge, site.serve():
        site.judge.replies, site.judge.otherwise = [("", 402)] * 3, rule
        yield site


def test_a_run_is_judged_retried_replayed_and_reviewed_by_keyboard(site, new_page):
    page = new_page()
    page.goto("/admin/leaderboard/judge/add/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(site.admin_password)
    page.get_by_role("button", name="Log in").click()
    typed = {"name": "Main", "api_base": site.judge.base, "model": "m", "input_price_usd": "0", "output_price_usd": "0"}
    for name, value in typed.items():
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("added successfully")).to_be_visible()
    site.run("suite", "import", site.folder / "tasks.jsonl", "--suite", "shop", "--scorer", "naveval")

    page.goto("/suites/shop/run/")
    page.get_by_label("Agent").fill("Follower")
    page.get_by_label("Harness").select_option("keywords")
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator(".live-screen img").first).to_be_visible(timeout=60_000)
    expect(page.get_by_text("3 attempts could not be scored")).to_be_visible(timeout=180_000)
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("not ranked").first).to_be_visible()
    page.get_by_role("button", name="Try those again").click()
    expect(page.get_by_text("rank 1")).to_be_visible(timeout=60_000)
    assert len(site.judge.bodies) == 13

    page.locator("a.cell.passed").first.click()
    cited = page.locator(".checks").get_by_role("link", name="request")
    new_tab = page.context.new_page()
    new_tab.goto(cited.get_attribute("href"))
    expect(page.locator("[data-requests]")).to_be_attached()
    cited.click()
    for each in (page, new_tab):
        expect(each.locator(".request[open]")).to_contain_text("kept")
        expect(each.locator(".request[open] .exchange")).to_contain_text("/api/products")
    new_tab.close()

    page.goto("/suites/shop/review/?queue=disputed")
    page.keyboard.press("p")
    expect(page.get_by_text("You said")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("o")
    page.keyboard.type("Plainly on the page.\n")
    expect(page.get_by_text("is now passed")).to_be_visible()
    summary = wait_for(lambda: site.query("SELECT CAST(summary AS TEXT) FROM leaderboard_standing"))[0][0]
    assert json.loads(summary)["overrides"] == 1
