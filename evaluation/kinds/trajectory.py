"""Defines the kind of evidence of a browsing agent."""

from evaluation.core.base import Frozen
from evaluation.kinds.base import EvidenceKind

# Steps and requests are fields of every `Evidence`, since other kinds have them too. So this kind has no payload.
TRAJECTORY_KIND = EvidenceKind("trajectory", Frozen)
