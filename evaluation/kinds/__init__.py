"""This package holds the kinds of evidence. Each says how it is redacted, and what of it may be shown."""
