"""The practice shop is a small Flask site. It imports nothing else of Webbench, so that it can be copied whole."""
