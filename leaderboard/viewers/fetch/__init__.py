"""Shows a fetched response and its files."""
