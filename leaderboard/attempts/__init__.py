"""Shows one attempt's replay, logs and network requests."""
