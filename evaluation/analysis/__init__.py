"""Compares entries, finds faulty tasks, and measures judges against people."""
