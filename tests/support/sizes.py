"""The sizes of the long tests: small by default, and full with TEST_SOAK=1, which `make test-soak` sets.

A test that reads its size from here carries the `soak` marker. docs/development.md lists them.
"""

import os

SOAK = os.environ.get("TEST_SOAK") == "1"


def choose_size(small, full):
    return full if SOAK else small
