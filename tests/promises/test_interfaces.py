"""These tests hold routes, schemas, commands and public Python names to their recorded form."""

import dataclasses
import inspect
import re
import tomllib
from enum import Enum
from importlib import import_module
from typing import is_typeddict

import click
import pytest
from click.testing import CliRunner
from django.urls import URLResolver, get_resolver, resolve
from pydantic import BaseModel

from evaluation.families.visual.solvers import Question
from leaderboard.models import Artifact, Job
from leaderboard.models.jobs import QUEUES
from tests.promises.record import assert_kept, find_breaks, read_recorded
from tests.support.installation import ROOT
from webbench_site.celery import app
from webbench_site.cli import main

_PROSE = ("description", "summary", "title", "example", "examples")
_SAMPLE_UUID = "00000000-0000-4000-8000-000000000000"
# Each of these fits a second pattern, or nearly does.
_OVERLAPPING = (
    "/teams/new/",
    "/suites/a/tasks/b/c/",
    "/suites/a/tasks/review/",
    "/api/v1/suites/a/tasks/b/c/",
    "/attempts/1/cases/heatmap.png/",
    "/attempts/1/images/a/1-small.jpg",
)


def list_routes(patterns, prefix="", namespace=""):
    for pattern in patterns:
        route = prefix + re.sub(r"(?<=<app_label>)[\w|]+", "...", str(pattern.pattern))  # in order of registration
        if isinstance(pattern, URLResolver):
            inner = f"{namespace}{pattern.namespace}:" if pattern.namespace else namespace
            yield from list_routes(pattern.url_patterns, route, inner)
        else:
            yield route, namespace + (pattern.name or "")


def make_sample_url(route):
    return "/" + re.sub(r"<[^>]+>", "1", re.sub(r"<uuid:\w+>", _SAMPLE_UUID, route))


def test_every_route_keeps_its_pattern_and_name():
    assert_kept("routes", {f"/{route} {name}".strip() for route, name in list_routes(get_resolver().url_patterns)})


def test_no_route_is_hidden_by_an_earlier_one():
    routes = [route for route, _ in list_routes(get_resolver().url_patterns) if "(?P" not in route]
    assert [route for route in routes if resolve(make_sample_url(route)).route != route] == []


def test_overlapping_routes_resolve_as_recorded():
    assert_kept("overlapping-routes", {url: [resolve(url).view_name, resolve(url).kwargs] for url in _OVERLAPPING})


def describe_schema(node, is_names=False):
    """Return part of an OpenAPI document without its prose. `is_names` marks a dictionary of property names."""
    if isinstance(node, list):
        return [describe_schema(each) for each in node]
    if not isinstance(node, dict):
        return node
    described = {}
    for key, value in node.items():
        if is_names:
            described[key] = describe_schema(value)
        elif key in ("enum", "required") and isinstance(value, list):
            described[key] = set(value)
        elif key == "parameters":
            described[key] = {f"{each['in']} {each['name']}": describe_api_parameter(each) for each in value}
        elif key not in _PROSE:
            described[key] = describe_schema(value, is_names=key == "properties")
    return described


def describe_api_parameter(parameter):
    return describe_schema(parameter["schema"]) | {"required": parameter.get("required", False)}


def test_the_openapi_schema_keeps_its_paths_and_components(client, db):
    schema = client.get("/api/v1/schema/", {"format": "json"}).json()
    assert_kept("openapi", describe_schema({part: schema[part] for part in ("paths", "components")}))


def describe_parameter(parameter):
    info = parameter.to_info_dict()
    kind = {key: value for key, value in info["type"].items() if key != "name"}
    described = {
        "type": info["type"]["name"],
        "limits": " ".join(f"{key}={value}" for key, value in kind.items() if key not in ("param_type", "choices")),
        "choices": set(kind.get("choices", ())),
        "flags": {*parameter.opts, *parameter.secondary_opts} - {parameter.opts[0]},
    }
    usage = [f"{key}={info[key]}" for key in ("default", "envvar") if info[key] is not None]
    usage += [key for key in ("required", "multiple", "is_flag", "count", "hidden") if info.get(key)]
    if parameter.nargs != 1:
        usage.append(f"nargs={parameter.nargs}")
    return {key: value for key, value in described.items() if value} | {"usage": " ".join(usage)}


def list_commands(command, context):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    options = [each for each in command.params if isinstance(each, click.Option)]
    described = {f"argument {number}": describe_parameter(each) for number, each in enumerate(arguments, start=1)}
    described |= {each.opts[0]: describe_parameter(each) for each in options}
    described["required"] = [each.opts[0] for each in command.params if each.required]
    yield context.command_path, described
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            yield from list_commands(child, click.Context(child, context, name))


def test_every_command_keeps_its_arguments_and_flags():
    assert_kept("commands", dict(list_commands(main, click.Context(main, info_name="webbench"))))


def test_the_trajectory_schema_is_unchanged():
    printed = CliRunner().invoke(main, ["schema"], catch_exceptions=False).stdout
    assert printed == read_recorded("trajectory-schema.json", printed)


def describe_signature(function):
    """Return each parameter's position and default. Annotations are left out, since they name internal modules."""
    described = {}
    for number, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else f"position {number}"
        shown = "a function" if callable(parameter.default) else repr(parameter.default)
        default = "required" if parameter.default is parameter.empty else f"default {shown}"
        described[parameter.name] = f"{place}, {default}"
    return described


def describe_export(value):
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        return {}
    if is_typeddict(value):
        return {"keys": set(value.__annotations__)}
    if inspect.isclass(value) and issubclass(value, Enum | Warning):
        return {"members": set(getattr(value, "__members__", ()))}
    described = {"parameters": describe_signature(value)}
    if inspect.isclass(value):
        inherited = {*dir(BaseModel), *dir(tuple)} - {*described["parameters"]}
        members = {name for name in dir(value) if not name.startswith("_")} - inherited
        described["members"] = members - {*described["parameters"]}
    return described


def test_public_python_names_keep_their_signatures():
    modules = [
        import_module(name) for name in ("evaluation.agents", "evaluation.metrics", "webbench", "webbench.plugins")
    ]
    exports = {
        f"{module.__name__}.{name}": describe_export(getattr(module, name))
        for module in modules
        for name in module.__all__
    }
    assert_kept("python", exports | {"a visual question": {field.name for field in dataclasses.fields(Question)}})


def test_queues_and_stored_kinds_keep_their_names():
    app.loader.import_default_modules()
    tasks = {name: task for name, task in app.tasks.items() if not name.startswith("celery.")}
    observed = {
        "tasks": {name: list(describe_signature(task.run).values()) for name, task in tasks.items()},
        "default queue": app.conf.task_default_queue,
        "queues": {name: set(kinds) for name, kinds in QUEUES.items()},
        "job kinds": {value for value, _ in Job._meta.get_field("kind").choices},
        "artifact kinds": {value for value, _ in Artifact._meta.get_field("kind").choices},
    }
    assert_kept("jobs", observed)


def test_the_installed_command_keeps_its_entry_point():
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    assert scripts["webbench"] == "webbench_site.cli:main"


@pytest.mark.parametrize(
    ("module", "name"),
    [("settings", "INSTALLED_APPS"), ("wsgi", "application"), ("celery", "app")],
)
def test_the_entry_points_of_a_deployment_exist(module, name, db):
    assert hasattr(import_module(f"webbench_site.{module}"), name)


@pytest.mark.parametrize(
    ("observed", "breaks"),
    [
        ({"a": [1, {"b": 2, "new": 0}], "set": {"x", "new"}, "new": 0}, []),
        ({"a": [1, {}], "set": {"x"}}, ["it > a > 1 > b is gone"]),
        ({"a": [True, {"b": 2}], "set": {"x"}}, ["it > a > 0 was 1 and is True"]),
        ({"a": [1], "set": {"x"}}, ["it > a was [1, {'b': 2}] and is [1]"]),
        ({"a": [1, {"b": 2}], "set": {"y"}}, ["it > set > x is gone"]),
    ],
)
def test_a_comparison_allows_additions_and_nothing_else(observed, breaks):
    assert list(find_breaks({"a": [1, {"b": 2}], "set": ["x"]}, observed, "it")) == breaks
