"""Uploading, importing, listing and exporting a team's results."""
