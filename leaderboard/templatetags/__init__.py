"""The site's template filters and tags."""
