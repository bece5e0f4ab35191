"""This package implements LexBench Web Fetch's acceptance rules. `assessment.assess` applies them to one call."""

REVISION = 2  # Raise this with any change that can alter a verdict.
