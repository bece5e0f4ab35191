"""Shows a browsing agent's steps."""
