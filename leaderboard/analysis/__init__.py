"""Comparisons, charts, histories and task health."""
