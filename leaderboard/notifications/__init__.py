"""Tells teams and staff what has happened, on the site and by mail."""
