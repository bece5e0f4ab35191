"""Talks to language models, counts their use, and starts their servers."""
