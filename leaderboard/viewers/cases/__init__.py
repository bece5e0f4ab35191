"""Shows a verifier's cases and screenshot pairs."""
