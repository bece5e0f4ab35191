"""Stores files in the content-addressed store, in scratch space, and in the caches of frames and downloads."""
