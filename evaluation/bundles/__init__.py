"""A submission with all that its figures rest on, in one file. docs/bundles.md describes it."""
