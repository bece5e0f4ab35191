"""The maintainers' pages. Importing a module registers its part of the admin."""

__all__ = ["judges", "operations", "people", "submissions", "suites", "tasks", "users"]
