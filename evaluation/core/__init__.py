"""The types and small functions that every other part builds on: errors, tasks, evidence, verdicts and redaction."""
