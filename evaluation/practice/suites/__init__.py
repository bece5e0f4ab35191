"""The starter suites, whose tasks are set in the practice shop."""
