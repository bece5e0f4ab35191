"""An undocumented setting, command, option or family fails here."""

import re
from pathlib import Path

import click

from evaluation.registry import FAMILIES
from webbench_site.cli import main

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"


def walk(command, name):
    yield name, command
    if isinstance(command, click.Group):
        for child in command.list_commands(None):
            yield from walk(command.get_command(None, child), f"{name} {child}")


def test_documented_settings_are_the_real_ones():
    source = "".join(
        path.read_text() for package in ("evaluation", "webbench_site") for path in (ROOT / package).rglob("*.py")
    )
    name = r"WEBBENCH_[A-Z0-9_]*[A-Z]"
    assert set(re.findall(name, source)) == set(re.findall(name, (DOCS / "configuration.md").read_text()))


def test_every_command_and_option_is_documented():
    sections = {part.partition("\n")[0]: part for part in (DOCS / "commands.md").read_text().split("\n## ")}
    for name, command in walk(main, "webbench"):
        if not hasattr(command, "commands"):
            for flag in (flag for option in command.params for flag in option.opts if flag.startswith("--")):
                assert flag in sections[name], (name, flag)


def test_every_family_documents_its_metrics():
    for family in FAMILIES.values():
        page = (DOCS / "families" / f"{family.name}.md").read_text()
        assert [
            metric.key for metric in (*family.metrics.all, *family.metrics.curves) if f"`{metric.key}`" not in page
        ] == []


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *DOCS.rglob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
