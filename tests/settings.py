"""The real settings, on a data folder that lasts for one test run."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("WEBBENCH_") and name != "WEBBENCH_BROWSER"]:
    del os.environ[name]
os.environ["WEBBENCH_DATA_DIR"] = tempfile.mkdtemp(prefix="webbench-tests-")
atexit.register(shutil.rmtree, os.environ["WEBBENCH_DATA_DIR"], ignore_errors=True)

from webbench_site.settings import *  # noqa: E402, F403
from webbench_site.settings import DATA_DIR, DATABASES  # noqa: E402

DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}  # a file, so that threads share it
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
