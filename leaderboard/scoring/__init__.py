"""Scoring stored evidence, judges, standings and rescoring."""
