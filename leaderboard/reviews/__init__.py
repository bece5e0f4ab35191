"""People's labels, overrides and contests of verdicts."""
