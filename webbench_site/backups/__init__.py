"""Makes and restores backups, which work with any database and store. docs/backups.md describes them."""
