"""This package starts Chromium, performs an agent's actions in it, and records what the pages do."""
