"""Backups that any database and store can take back. docs/backups.md describes them."""
