"""This package defines the starter suites, whose tasks are set in the practice shop."""
