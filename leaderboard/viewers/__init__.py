"""The pages and API of each kind of evidence."""
