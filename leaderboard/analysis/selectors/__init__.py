"""Reads the data for comparisons, charts, histories and task health."""
