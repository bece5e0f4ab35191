"""Everything that reads. `visibility` alone decides who may see what."""
