"""The deployable site, with its settings, HTTP server, Celery app, backups and the `webbench` command."""
