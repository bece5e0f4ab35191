import sys
from dataclasses import replace

import pytest

from evaluation.agents.catalogue import find_agent, list_agents
from evaluation.core.errors import InputError
from evaluation.core.plugins import PluginError, PluginGroup, call_detector
from evaluation.registry import AGENTS, FAMILIES

SCORER = """
from dataclasses import replace
from evaluation.scoring.base import REPORTED
SCORER = replace(REPORTED, name="{name}")
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return a function that puts a package with one entry point on the path."""
    monkeypatch.syspath_prepend(tmp_path)

    def install(package, name, source, group="webbench.scorers"):
        (tmp_path / f"{package}.py").write_text(source.format(name=name))
        (info := tmp_path / f"{package}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {package}:SCORER\n")
        monkeypatch.delitem(sys.modules, package, raising=False)

    return install


def make_group():
    built_in = {"reported": "evaluation.scoring.base:REPORTED"}
    return PluginGroup("webbench.scorers", "scorer", "evaluation.scoring.base:Scorer", built_in)


def test_installed_plugins_follow_the_built_in_ones_and_load_when_asked_for(install):
    install("lazy_one", "mine", SCORER)
    group = make_group()
    assert group.names == ["reported", "mine"]
    assert "lazy_one" not in sys.modules
    assert group["mine"].name == "mine"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent_library", "No module named 'absent_library'"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("", "has no attribute 'SCORER'"),
        ("SCORER = 3", "is not a Scorer"),
        (SCORER.format(name="other"), "it calls itself other"),
    ],
)
def test_a_broken_plugin_is_explained_once_and_the_others_work(install, caplog, source, cause):
    install("broken_one", "broken", source)
    install("sound_one", "sound", SCORER)
    group = make_group()
    assert list(group) == list(group) == ["reported", "sound"]
    (warning,) = caplog.messages
    assert warning.startswith("The scorer broken from the package broken_one cannot be loaded")
    assert cause in warning
    with pytest.raises(PluginError, match="cannot be loaded"):
        group["broken"]


def test_a_missing_plugin_is_named_beside_those_that_exist():
    with pytest.raises(PluginError, match=r"^The scorer gone is not installed\. These are: reported$"):
        make_group()["gone"]


def test_a_plugin_cannot_take_a_built_in_name(install):
    install("usurper", "reported", SCORER + "SCORER = replace(SCORER, revision=9)")
    group = make_group()
    assert group["reported"].revision == 1
    assert "is ignored, because a built-in one has its name" in group.list_problems()[0]


def test_neither_of_two_plugins_with_one_name_is_used(install):
    install("first_one", "mine", SCORER)
    install("second_one", "mine", SCORER)
    with pytest.raises(PluginError, match="declares the same name"):
        make_group()["mine"]


def test_a_plugins_failing_detector_is_passed_over_but_its_refusal_is_not(caplog):
    def refuse(_source):
        raise InputError("is mine, and damaged")

    assert call_detector(lambda source: 1 / source, 0) is None
    assert "ZeroDivisionError" in caplog.text
    with pytest.raises(InputError):
        call_detector(refuse, 0)


def test_a_site_offers_an_installed_agent_once_a_file_names_it(install, monkeypatch, tmp_path):
    install("an_agent", "mine", "class SCORER: pass", group="webbench.agents")
    fresh = PluginGroup("webbench.agents", "agent", "builtins:object", {})
    fresh.built_in = AGENTS.built_in
    monkeypatch.setattr("evaluation.agents.catalogue.AGENTS", fresh)
    (file := tmp_path / "agents.toml").write_text(
        "[mine]\ninstalled = true\nneeds_model = true\n[gone]\ninstalled = true"
    )

    assert "mine" not in list_agents(None)
    assert find_agent("mine", list_agents(None)).make.__module__ == "an_agent"
    assert list_agents(file)["mine"].needs_model
    assert "gone" not in list_agents(file)


def test_a_family_whose_scorers_are_all_missing_says_so():
    family = replace(FAMILIES["fetch"], own_scorers=())
    with pytest.raises(InputError, match="The family fetch has no scorer that can be loaded"):
        family.choose_scorer([])
