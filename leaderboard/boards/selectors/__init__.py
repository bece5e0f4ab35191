"""Reads and ranks boards."""
