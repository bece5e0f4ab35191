"""Measures that stand on their own. The names here are public, and stay stable."""

from evaluation.core.regions import Rect, Region
from evaluation.metrics.rouge_score import Rouge, rouge
from evaluation.metrics.ssim import PreparedReference, VisualScore, visual_score

__all__ = ["PreparedReference", "Rect", "Region", "Rouge", "VisualScore", "rouge", "visual_score"]
