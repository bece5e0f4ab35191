"""Holds the commands that need no database, and the options that they share."""
