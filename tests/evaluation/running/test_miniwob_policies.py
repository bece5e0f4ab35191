"""Scripted policies solve unlike MiniWoB++ tasks from the JSON that the tools agent's model is sent, and its tools.

A policy is a generator. It gets the instruction and a screen, and each call that it yields brings the screen up to date.
"""

import calendar
import json
import re
from pathlib import Path

import pytest

from evaluation.agents.interface import AgentKind
from evaluation.agents.tool_prompt import KINDS, describe_screen
from evaluation.core.limits import DEFAULT_LIMITS
from evaluation.pipeline.detection import detect_tasks, read_task_file
from evaluation.scoring.rules.scorer import RULES

pytestmark = pytest.mark.slow
POLICIES = {}


class Screen(dict):
    def all(self, name=".*", role=".*"):
        return [
            each for each in self["elements"] if re.fullmatch(name, each["name"]) and re.fullmatch(role, each["role"])
        ]

    def do(self, tool, name=".*", role=".*", **arguments):
        return tool, {"element": self.all(name, role)[0]["number"], **arguments}

    def click(self, text):
        return self.do("click", re.escape(text))


def policy(function):
    POLICIES[function.__name__.replace("_", "-")] = function


def quoted(task):
    return re.findall(r'"([^"]*)"', task)


def centre(element):
    left, top, right, bottom = element["box"]
    return [(left + right) / 2, (top + bottom) / 2]


@policy
def click_link(task, screen):
    yield screen.click(quoted(task)[0])


@policy
def click_checkboxes(task, screen):
    for name in re.findall(r"(\w+)(?:,| and click)", task):
        if name != "nothing":
            yield screen.click(name)
    yield screen.click("Submit")


@policy
def login_user(task, screen):
    for name, text in zip(("Username", "Password"), quoted(task), strict=True):
        yield screen.do("type", name, content=text)
    yield screen.click("Login")


@policy
def click_scroll_list(task, screen):
    for option in re.match("Select (.*) from", task)[1].split(", "):
        yield screen.do("select", role="select", option=option)
    yield screen.click("Submit")


@policy
def choose_date(task, screen):
    month, day, year = map(int, re.findall(r"\d+", task))
    yield screen.click("Date:")
    while f"{calendar.month_name[month]} {year}" not in screen["text"]:
        yield screen.click("Prev")
    yield screen.do("click", str(day), "link")
    yield screen.click("Submit")


@policy
def enter_time(task, screen):
    yield screen.do("type", role="textbox", content=re.search(r"\S+ [AP]M", task)[0])
    yield screen.click("Submit")


@policy
def drag_box(task, screen):
    yield screen.do("drag", "s", end=centre(screen.all("L")[0]))
    yield screen.click("Submit")


@policy
def drag_sort_numbers(task, screen):
    for place in range(3):
        rest = screen.all(r"-?\d+")[place:]
        least = min(rest, key=lambda each: int(each["name"]))
        if least is not rest[0]:
            yield "drag", {"element": least["number"], "end": [centre(rest[0])[0], rest[0]["box"][1] + 3]}
    yield screen.click("Submit")


@policy
def use_autocomplete(task, screen):
    start, *end = quoted(task)
    yield screen.do("type", "Tags:", content=start)
    yield screen.do("click", f"{start}.*{''.join(end)}")
    yield screen.click("Submit")


@policy
def click_tab_2(task, screen):
    for number in (2, 3):
        if not screen.all(re.escape(quoted(task)[0])):
            yield screen.click(f"Tab #{number}")
    yield screen.click(quoted(task)[0])


@policy
def click_menu(task, screen):
    *parents, last = task.removeprefix("Select ").split(">")
    for name in parents:
        yield screen.do("hover", name)
    yield screen.click(last)


@policy
def email_inbox_delete(task, screen):
    sender = re.search(r"by (\w+)", task)[1]
    while not screen.all(f"{sender} .*", "button"):
        yield screen.do("scroll", role="pane", direction="down")
    yield screen.do("click", f"{sender} .*", "button")
    yield screen.do("click", ".*(delete|trash).*")


@policy
def search_engine(task, screen):
    page, place = divmod(int(re.search(r"(\d+)\w\w search", task)[1]) - 1, 3)
    yield screen.do("type", role="textbox", content=quoted(task)[0])
    yield screen.do("click", "Search", "button")
    yield screen.do("click", str(page + 1), "link")
    yield "click", {"element": screen.all("[A-Z].*", "link")[place]["number"]}


@policy
def scroll_text_2(task, screen):
    direction = "down" if "bottom" in task else "up"
    while direction in screen.all(role="pane")[0]["value"]:
        yield screen.do("scroll", role="pane", direction=direction)
    yield screen.click("Submit")


@policy
def use_spinner(task, screen):
    wanted = int(re.search(r"-?\d+", task)[0])
    while (shown := int(screen.all(role="textbox")[0]["value"])) != wanted:
        yield screen.do("click", f".*spinner-{'up' if shown < wanted else 'down'}.*")
    yield screen.click("Submit")


@policy
def copy_paste(task, screen):
    yield screen.do("click", role="textbox")
    for key in ("ctrl+a", "ctrl+c", "tab", "ctrl+v"):
        yield "hotkey", {"key": key}
    yield screen.click("Submit")


@policy
def grid_coordinate(task, screen):
    yield "click", {"point": centre(screen.all(re.escape(re.search(r"\(.*\)", task)[0]))[0])}


@policy
def read_table(task, screen):
    label = re.search("value of (.*) into", task)[1]
    yield screen.do("type", role="textbox", content=re.search(f"^{label} (.*)", screen["text"], re.MULTILINE)[1])
    yield screen.click("Submit")


@pytest.fixture(scope="module")
def tasks():
    return {task.id: task for task in detect_tasks(read_task_file(Path("miniwob"), DEFAULT_LIMITS))[1]}


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_earns_the_full_reward(run, tasks, name):
    class Player:
        def __init__(self, briefing):
            self.screen = Screen()
            self.calls = POLICIES[name](briefing.instruction, self.screen)

        def act(self, observation):
            self.screen.update(json.loads(describe_screen(observation)))
            tool, arguments = next(self.calls, ("finished", {}))
            return KINDS[tool].model_validate(arguments)

    evidence = run(tasks[name].start_url, agent=AgentKind("policy", "", Player), task=tasks[name])
    assert evidence.crash is None
    assert RULES.score(tasks[name], evidence).score == 1
