"""Scorers turn evidence into verdicts, by rules or by asking a model."""
