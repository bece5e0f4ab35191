"""A small scored suite of each family."""

import itertools

from evaluation.files.folders import Folder
from evaluation.pipeline.detection import detect_suites
from leaderboard.jobs.services import dispatch
from leaderboard.submissions.services import imports
from leaderboard.submissions.services.details import Details
from leaderboard.suites.services.publishers import import_suites
from leaderboard.suites.services.versions import publish_version
from tests.support import harbor, journeys, screenshots
from tests.support.fetching import PNG, as_lines, case
from tests.support.results import files_of, write_folder


def make_adder(folder):
    """Imports and scores made-up results, as `webbench import` does."""
    numbers = itertools.count()

    def add(agent, *rows, suite="shop", files=None, prices=None, task_file=None, trials=None, **changes):
        results = write_folder(folder / f"results-{next(numbers)}", files or files_of(*rows, **changes))
        target = imports.Target(suite, task_file, trials)
        priced = {"input_price_usd": prices.input_usd, "output_price_usd": prices.output_usd} if prices else {}
        submission = imports.import_results(results, target, Details.read(agent=agent, **priced)).submission
        dispatch.finish_here(submission)
        return submission

    return add


FAMILIES = ("operator", "navigation", "fetch", "reconstruction", "visual")


def fill_site(folder):
    add = make_adder(folder)
    return [entry for family in FAMILIES for entry in add_pair(family, add, folder)]


def add_pair(family, add, folder):
    """Two entries that differ, on a suite named after the family."""
    if family == "operator":
        return add("A", "PP", "PL", "C-", suite=family), add("B", "FF", "PP", "PF", suite=family)
    if family == "navigation":
        (path := folder / "tasks.json").write_bytes(journeys.task_file(journeys.rows(2)).content)
        requests = [{"url": f"{journeys.SITE}/list?c=lamps"}]
        return tuple(
            add(name, suite=family, files=journeys.files_of(*ends, requests=requests), task_file=path)
            for name, ends in (("A", ("/lamps", "/lamps")), ("B", ("/lamps", "/chairs")))
        )
    if family == "fetch":
        (path := folder / "tasks.jsonl").write_bytes(as_lines(case("a", expected_any=["oak"]), case("b")))
        return tuple(
            add(name, suite=family, files={"a/response.md": text, "a/files/a.png": PNG}, task_file=path)
            for name, text in (("A", b"A table of oak"), ("B", b"A table of ash"))
        )
    if family == "reconstruction":
        same, other = harbor.picture(), harbor.picture("Other things")
        return tuple(
            add(name, suite=family, files=harbor.trial_files("books", pair=(same, candidate)))
            for name, candidate in (("A", same), ("B", other))
        )
    (draft,) = import_suites(*detect_suites(Folder(write_folder(folder / family, screenshots.task_files()))))
    publish_version(draft)
    return tuple(
        add(name, suite=family, files=screenshots.port_files(reply, reply, reply))
        for name, reply in (("A", "B"), ("B", "A"))
    )
