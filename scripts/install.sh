#!/bin/sh
# Builds .venv with exactly the packages in uv.lock.
set -eu

python=${PYTHON:-python3}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    echo "Webbench needs Python 3.11 or later. Name yours: make PYTHON=python3.12 run" >&2
    exit 1
fi

if [ ! -x .venv/bin/uv ]; then
    if ! "$python" -m venv .venv; then
        echo "Python could not make .venv. On Debian or Ubuntu: sudo apt-get install python3-venv" >&2
        exit 1
    fi
    .venv/bin/python -m pip install --quiet --disable-pip-version-check uv
fi

# --inexact keeps uv itself, which the lock file does not list.
UV_PROJECT_ENVIRONMENT=.venv .venv/bin/uv sync --frozen --inexact --compile-bytecode --quiet --python .venv/bin/python
