"""One attempt: its replay, logs and network requests."""
