"""An undocumented setting, command, option or family fails here."""

import re
from pathlib import Path

from evaluation.registry import FAMILIES
from tests.support import command_docs

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"


def test_documented_settings_are_the_real_ones():
    source = "".join(
        path.read_text() for package in ("evaluation", "webbench_site") for path in (ROOT / package).rglob("*.py")
    )
    name = r"WEBBENCH_[A-Z0-9_]*[A-Z]"
    assert set(re.findall(name, source)) == set(re.findall(name, (DOCS / "configuration.md").read_text()))


def test_the_command_reference_is_up_to_date():
    page = command_docs.PAGE.read_text()
    assert page == command_docs.render(page), "Run: python -m tests.support.command_docs"
    assert not re.findall(r"(?m)^\| `.*` \| (?:Required\.|Default: \S+)? ?\|$", page), "An option has no help"


def test_every_family_documents_its_metrics():
    for family in FAMILIES.values():
        page = (DOCS / "families" / f"{family.name}.md").read_text()
        assert [
            metric.key for metric in (*family.metrics.all, *family.metrics.curves) if f"`{metric.key}`" not in page
        ] == []


def list_anchors(page):
    return {
        re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in re.findall(r"(?m)^#+ (.+)", page.read_text())
    }


def test_links_lead_to_a_page_and_a_heading_and_every_page_is_linked():
    pages, reached = [ROOT / "README.md", *DOCS.rglob("*.md")], set()
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            reached.add(target := (page.parent / path).resolve() if path else page)
            assert target.exists(), (page, path)
            assert not anchor or anchor in list_anchors(target), (page, path, anchor)
    assert set(pages[1:]) <= reached
