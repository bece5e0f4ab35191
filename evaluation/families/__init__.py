"""This package holds the kinds of benchmark. Each has one folder here and one line in `registry`."""
