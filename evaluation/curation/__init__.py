"""Working on a set of tasks: what changed, what looks wrong, and writing it out."""
