"""Ways in which results lie on disk that more than one family reads."""
