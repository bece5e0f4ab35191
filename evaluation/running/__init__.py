"""This package runs entrants on tasks, such as agents in real browsers."""
