"""The real browser."""
