"""Runs that this site's workers make of an agent."""
