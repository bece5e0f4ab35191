"""Finds the site's URL where no request tells it, as in a command's output or a worker's mail."""

from pathlib import Path

from django.conf import settings

_DEFAULT_URL = "http://127.0.0.1:8000"


def _url_file() -> Path:
    return Path(settings.DATA_DIR, "address")


def remember_site_url(url: str) -> None:
    _url_file().write_text(url)


def find_site_url() -> str:
    """Return WEBBENCH_URL, or else the URL where the site last ran."""
    if settings.SITE_URL:
        return str(settings.SITE_URL)
    return _url_file().read_text() if _url_file().exists() else _DEFAULT_URL
