"""Suites, their versions and tasks, and how maintainers curate them."""
