"""A database that is migrated once a test run, and copied for each installation. Migrating takes seconds."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from tests.support import services

_FILE = "webbench.sqlite3"


def copy_migrated(environment):
    """Give the installation with this environment a migrated database, unless it has used its own."""
    if "TEST_RUN_DIR" not in os.environ:  # a benchmark, which starts from nothing
        return
    folder = Path(os.environ["TEST_RUN_DIR"], "migrated")
    with FileLock(folder.with_suffix(".lock")):
        if url := environment.get("WEBBENCH_DATABASE_URL"):
            _copy_postgres(folder, urlsplit(url))
        else:
            _copy_sqlite(folder, Path(environment["WEBBENCH_DATA_DIR"]))


def _migrate(folder, **variables):
    outside = {name: value for name, value in os.environ.items() if not name.startswith(("WEBBENCH_", "DJANGO_"))}
    code = "from webbench_site.installation import start_django; start_django()"
    subprocess.run([sys.executable, "-c", code], env=outside | {"WEBBENCH_DATA_DIR": folder} | variables, check=True)


def _copy_sqlite(folder, data_dir):
    if (data_dir / _FILE).exists():
        return
    if not (folder / _FILE).exists():
        _migrate(folder)
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / _FILE)) as source, closing(sqlite3.connect(data_dir / _FILE)) as copy:
        source.backup(copy)


def _copy_postgres(folder, url):
    name = url.path.strip("/")
    with services.connect(url.port, name) as own:
        if own.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'public'").fetchall():
            return
    with services.connect(url.port) as server:
        if not server.execute("SELECT 1 FROM pg_database WHERE datname = 'migrated'").fetchall():
            _migrate(folder, WEBBENCH_DATABASE_URL=url.geturl())
            server.execute(f"CREATE DATABASE migrated TEMPLATE {name}")
        else:
            server.execute(f"DROP DATABASE {name}")
            server.execute(f"CREATE DATABASE {name} TEMPLATE migrated")
