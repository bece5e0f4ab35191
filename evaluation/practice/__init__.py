"""This package holds a small shop for agents to practise on, and the suites of tasks that are set in it."""
