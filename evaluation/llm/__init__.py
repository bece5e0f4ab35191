"""Calls language models, counts their tokens, and starts their servers."""
