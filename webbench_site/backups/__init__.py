"""Backups that any database and store can take back. docs/production.md describes them."""
