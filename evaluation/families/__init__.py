"""Kinds of benchmark. Each has one folder here and one line in `registry`."""
