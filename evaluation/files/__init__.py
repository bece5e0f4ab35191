"""Reads files as people really save and pack them, downloads them, and writes them safely."""
