#!/bin/sh
# Installs what the tests on real services need: PostgreSQL, PgBouncer and Redis from Debian, and SeaweedFS and Compose
# from conda-forge. The tests start their own servers from these programs, so no system service has to be running.
set -eu

if ! command -v redis-server >/dev/null || [ ! -x /usr/sbin/pgbouncer ] || ! ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then
    [ "$(id -u)" = 0 ] && as_root="" || as_root="sudo -n"
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql pgbouncer redis-server >/dev/null
fi

if [ ! -x .venv/services/bin/weed ]; then
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "The S3 server comes from conda-forge. Install micromamba, and run this again." >&2
        exit 1
    fi
    "$conda" create --yes --quiet --prefix "$PWD/.venv/services" --override-channels -c conda-forge seaweedfs docker-compose
fi
