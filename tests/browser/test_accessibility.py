"""axe on every kind of public page, for every family, in both schemes and at both widths."""

import re

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.support.installation import Installation

pytestmark = pytest.mark.slow
LOOKS = (("light", 1280), ("dark", 390))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("site"))
    site.manage(f"""
        from pathlib import Path
        from tests.support.families import fill_site
        fill_site(Path({str(site.folder)!r}))
    """)
    with site.serve():
        yield site


def test_no_public_page_has_a_serious_fault(site, new_page):
    pages = [new_page(color_scheme=scheme, viewport={"width": width, "height": 900}) for scheme, width in LOOKS]
    waiting, seen, faults = ["/", "/accounts/signup/", "/nowhere/"], set(), []
    while waiting:
        path = waiting.pop()
        if "text/html" not in pages[0].request.get(path).headers["content-type"]:
            continue
        for page in pages:
            page.goto(path)
            page.evaluate("document.querySelectorAll('details:not([data-menu])').forEach((each) => (each.open = true))")
            page.evaluate(AXE_SCRIPT)
            found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            serious = (each for each in found if each["impact"] in ("serious", "critical"))
            faults += [(path, each["id"], each["nodes"][0]["html"][:150]) for each in serious]
            faults += [(path, "overflow")] * page.evaluate("document.documentElement.scrollWidth > innerWidth")
        links = page.evaluate("[...document.querySelectorAll('a[href^=\"/\"]')].map((a) => a.getAttribute('href'))")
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
