"""Files: the content-addressed store, scratch space and the cache of frames."""
