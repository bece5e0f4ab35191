"""The maintainers' pages. Importing a module registers its part of the admin."""

from leaderboard.admin import judges, operations, people, submissions, suites, tasks, users

__all__ = ["judges", "operations", "people", "submissions", "suites", "tasks", "users"]
