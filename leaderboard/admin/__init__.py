"""The maintainers' pages. Importing a module registers its part of the admin."""

from leaderboard.admin import operations, people, submissions, suites, tasks

__all__ = ["operations", "people", "submissions", "suites", "tasks"]
