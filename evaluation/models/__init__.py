"""Talking to models, and starting their servers."""
