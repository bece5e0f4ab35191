"""The sizes of the long tests: small by default, and full with TEST_SOAK=1, which `make test-soak` sets.

A test that reads a size from here carries the `soak` marker.
"""

import os

SOAK = os.environ.get("TEST_SOAK") == "1"

KILLS = 50 if SOAK else 10
VERIFIER_ROUNDS = 10 if SOAK else 2
WHOLE_DEMO = SOAK
DEMO_AFTER_INSTALL = SOAK
