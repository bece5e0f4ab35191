"""Uploads, imports, lists and exports a team's results."""
