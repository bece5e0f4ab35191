"""Settings, routes, the Celery app and the `webbench` command."""
