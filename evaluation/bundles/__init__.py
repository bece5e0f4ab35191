"""A bundle is one file that holds a submission and all that its metrics rest on. See docs/bundles.md."""
