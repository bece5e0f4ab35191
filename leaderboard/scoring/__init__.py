"""Scores stored evidence, calls judges, builds standings and rescores boards."""
