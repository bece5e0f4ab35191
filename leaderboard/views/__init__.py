"""The public pages. Each parses its request, calls selectors and renders."""
