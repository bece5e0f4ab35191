"""The `webbench` command, with a demo of two tasks a suite and four reconstruction cases.

The tasks are chosen so that the baselines rank as they do in the whole demo. The visual suite needs no browser, and
stays whole.
"""

from unittest.mock import patch

from evaluation.practice.suites import reconstruction_cases
from webbench_site.cli import main
from webbench_site.installation import load_django

TASKS = {
    "practice-fetch": {"static-4", "dynamic-1"},
    "practice-navigation": {"easy-1", "medium-5"},
    "practice-operator": {"easy-2", "medium-2"},
}
CASES = {"product", "note-by-id", "documented", "uses-its-data-folder"}


def run_with_small_demo():
    load_django()
    from leaderboard.suites.services import demo

    read_all = demo._read_tasks

    def read_few(practice, shop_url):
        family, tasks = read_all(practice, shop_url)
        return family, [task for task in tasks if practice.slug not in TASKS or task.id in TASKS[practice.slug]]

    for named in (*reconstruction_cases.CASES.values(), reconstruction_cases.SCRIPTS):
        for name in named.keys() - CASES:
            del named[name]
    with patch.object(demo, "_read_tasks", read_few):
        main()


if __name__ == "__main__":
    run_with_small_demo()
