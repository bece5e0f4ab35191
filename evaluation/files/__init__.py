"""Reading files as people really save and pack them."""
