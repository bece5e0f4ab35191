"""Django's PostgreSQL backend, with the site's session settings."""
