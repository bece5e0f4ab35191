"""axe on every kind of public page, for every family, in both schemes and at both widths."""

import re

import lxml.html
import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.support.installation import Installation
from tests.support.sizes import SOAK

pytestmark = [pytest.mark.slow, pytest.mark.soak]
LOOKS = (("light", 1280), ("dark", 390))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("site"))
    site.manage(f"""
        from pathlib import Path
        from tests.support.families import fill_site
        fill_site(Path({str(site.folder)!r}))
    """)
    with site.serve(command="web"):
        yield site


def test_no_public_page_has_a_serious_fault(site, new_page):
    pages = [new_page(color_scheme=scheme, viewport={"width": width, "height": 900}) for scheme, width in LOOKS]
    waiting, seen, looked_at, faults = ["/", "/accounts/signup/", "/nowhere/"], set(), [], []
    while waiting:
        path = waiting.pop()
        if "text/html" not in (response := pages[0].request.get(path)).headers["content-type"]:
            continue
        # At its small size, only a replay is looked at for every family, and the looks take turns.
        route = re.sub(r"\d+|(?<=/suites/)[^/]+|(?<=/tasks/).+|(?<=/cases/).+", "", path.partition("?")[0])
        is_new = route not in looked_at or route == "/attempts//"
        looked_at += [route] * is_new
        for page in pages if SOAK else [pages[len(looked_at) % 2]] * is_new:
            page.goto(path)
            page.evaluate("document.querySelectorAll('details:not([data-menu])').forEach((each) => (each.open = true))")
            page.evaluate(AXE_SCRIPT)
            found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            serious = (each for each in found if each["impact"] in ("serious", "critical"))
            faults += [(path, each["id"], each["nodes"][0]["html"][:150]) for each in serious]
            faults += [(path, "overflow")] * page.evaluate("document.documentElement.scrollWidth > innerWidth")
        links = lxml.html.fromstring(response.text()).xpath("//a[starts-with(@href, '/')]/@href")
        # One page of each kind for each suite, which its breadcrumb names.
        suite = next((link.split("/")[2] for link in links if link.startswith("/suites/")), "")
        for link in links:
            kind = re.sub(r"\d+|(?<=/tasks/).+|(?<=/cases/).+", "", link.partition("?")[0].partition("#")[0])
            kind = (kind, suite if kind.startswith(("/submissions", "/attempts", "/compare")) and path != "/" else "")
            if kind not in seen and not link.startswith("/admin"):
                seen.add(kind)
                waiting.append(link)
    kinds = {kind for kind, _ in seen}
    assert kinds >= {
        "/compare/",
        "/attempts//beside//",
        "/suites/visual/health/",
        "/attempts//cases/",
        "/attempts//network/",
    }
    assert faults == [], "\n".join(map(str, faults))
