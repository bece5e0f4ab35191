"""This package holds the agent for UI-TARS models, which look at screenshots and answer with coordinates."""
