"""This package turns results into metrics. Commands, workers and bundles all use the same steps."""
