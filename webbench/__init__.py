"""Scores and compares web agents' results from Python, with no site. These names are public: see docs/python.md."""

from evaluation.analysis.notebook import (
    AttemptRow,
    Comparison,
    Judge,
    Results,
    ResultsWarning,
    StepRow,
    compare,
    load,
)
from evaluation.core.errors import InputError

__all__ = [
    "AttemptRow",
    "Comparison",
    "InputError",
    "Judge",
    "Results",
    "ResultsWarning",
    "StepRow",
    "compare",
    "load",
]
