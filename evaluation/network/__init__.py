"""Keeps the connections that teams and their agents ask for away from the site's own network."""
