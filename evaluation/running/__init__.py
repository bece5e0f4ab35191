"""Running agents in real browsers."""
