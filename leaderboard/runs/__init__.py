"""Runs agents on this site's workers."""
