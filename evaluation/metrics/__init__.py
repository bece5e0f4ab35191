"""This package holds ROUGE and the visual score, for use on their own.

The names exported here are public and stable.
"""

from evaluation.core.regions import Rect, Region
from evaluation.metrics.rouge_score import Rouge, rouge
from evaluation.metrics.ssim import PreparedReference, VisualScore, visual_score

__all__ = ["PreparedReference", "Rect", "Region", "Rouge", "VisualScore", "rouge", "visual_score"]
