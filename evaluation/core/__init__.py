"""This package holds the types and small functions that all others build on, such as errors, tasks and evidence."""
