"""The Django app. Services write, selectors read, and entry points only parse, call and respond."""
