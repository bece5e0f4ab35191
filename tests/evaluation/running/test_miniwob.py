"""MiniWoB++, as a task file of setups and script rules."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from evaluation.agents.actions import Click, Navigate
from evaluation.agents.interface import AgentKind
from evaluation.browser.hosts import BrowserSettings
from evaluation.core.errors import InputError
from evaluation.core.evidence import Ending
from evaluation.core.limits import DEFAULT_LIMITS
from evaluation.files.packaged_sites import MINIWOB_SITE
from evaluation.pipeline.detection import detect_tasks, read_task_file
from evaluation.scoring.rules.scorer import RULES
from tests.support.browsers import running_browser


@pytest.fixture(scope="module")
def tasks():
    return {task.id: task for task in detect_tasks(read_task_file(Path("miniwob"), DEFAULT_LIMITS))[1]}


def click(name):
    return lambda seen: Click(element=next(each.number for each in seen.elements if each.name == name))


def read_reward(evidence):
    (found,) = evidence.script_values.values()
    return found.value


def test_there_is_a_task_for_each_page_and_listing_them_imports_no_selenium(tasks):
    assert len(tasks) == 130
    code = "from evaluation.families.navigation.miniwob import MINIWOB; MINIWOB.write_tasks(); import sys; "
    subprocess.run([sys.executable, "-c", code + "assert not {'selenium', 'miniwob'} & set(sys.modules)"], check=True)


def test_a_missing_package_is_named_with_how_to_install_it():
    with pytest.raises(InputError, match=r"MiniWoB\+\+ is not installed. Install it with: pip install"):
        replace(MINIWOB_SITE, package="absent_package").find_root()


@pytest.mark.parametrize(("name", "reward", "score"), [("okay", "1", 1), ("next", "-1", 0)])
def test_the_raw_reward_is_the_verdict_and_ends_the_attempt(run, tasks, name, reward, score):
    task = tasks["click-button"]
    evidence = run(task.start_url, click(name), click("okay"), task=task)
    assert run.briefing.instruction == 'Click on the "okay" button.'  # as the package gives for seed 0
    assert (read_reward(evidence), RULES.score(task, evidence).score) == (reward, score)
    assert (evidence.ending, evidence.step_count) == (Ending.FINISHED, 1)
    assert not any(word in run.seen[0].text + evidence.page_text for word in ("START", "reward", "Time left"))


def test_the_first_reward_is_kept_through_more_clicks_and_a_reload(run, tasks):
    task = tasks["click-button"]
    task = task.model_copy(update={"reference": task.reference.model_copy(update={"ends_when": ""})})
    evidence = run(task.start_url, click("next"), click("okay"), Navigate(url=task.start_url), click("okay"), task=task)
    assert read_reward(evidence) == "-1"
    assert run.seen[3].text == run.seen[1].text


def test_the_pages_timer_is_lifted(run, tasks):
    task = tasks["click-button"]
    shorten = task.reference.setup[0].model_copy(
        update={"script": "core.EPISODE_MAX_TIME = 1", "gives_instruction": False}
    )
    task = task.model_copy(
        update={"reference": task.reference.model_copy(update={"setup": [shorten, *task.reference.setup]})}
    )
    assert read_reward(run(task.start_url, click("okay"), task=task)) == "1"


def test_a_page_that_names_no_encoding_is_read_as_utf8(run, tasks):
    run(tasks["unicode-test"].start_url, task=tasks["unicode-test"])
    assert run.briefing.instruction == 'Click on the "ÖK" button.'


OUTSIDE_AGENT = """
import json, sys
from playwright.sync_api import sync_playwright
told = json.load(sys.stdin)
with sync_playwright() as playwright:
    browser = playwright.chromium.connect_over_cdp(told["cdp_url"])
    page = next(page for context in browser.contexts for page in context.pages if page.url == told["start_url"])
    page.get_by_role("button", name=told["instruction"].split('"')[1], exact=True).first.click()
"""


@pytest.mark.slow
def test_an_outside_agent_in_a_remote_browser_gets_the_page_and_its_instruction(run, tasks, tmp_path):
    agent = AgentKind("outside", "", command=(sys.executable, "-c", OUTSIDE_AGENT))
    task = tasks["click-button"]
    with running_browser(tmp_path) as port:
        evidence = run(task.start_url, task=task, agent=agent, browser=BrowserSettings(f"http://127.0.0.1:{port}"))
    assert (evidence.crash, read_reward(evidence)) == (None, "1")


def test_no_file_outside_the_pages_is_served(run, tasks):
    task = tasks["click-button"]
    run(task.start_url, Navigate(url="http://miniwob.test/..%2Freward.py"), task=task)
    assert run.seen[-1].text == "There is no such page."
