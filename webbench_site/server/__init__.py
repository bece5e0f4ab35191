"""The HTTP server. Gunicorn manages the processes, and in each one waitress keeps slow clients from holding threads."""
