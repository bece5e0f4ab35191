"""Shows a question about a screenshot, and the reply."""
