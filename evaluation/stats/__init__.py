"""Turns the outcomes of attempts into metrics, intervals and ranks."""
