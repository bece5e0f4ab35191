"""The HTTP server: gunicorn keeps the processes, and in each of them waitress keeps slow clients off the threads."""
