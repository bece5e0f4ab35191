"""Reads and writes the layouts of results on disk that more than one family accepts."""
