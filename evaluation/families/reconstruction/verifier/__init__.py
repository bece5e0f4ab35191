"""This package is Webbench's own verifier. It runs each case on a reference site and a candidate, and compares them."""
