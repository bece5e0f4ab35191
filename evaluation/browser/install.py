"""Finds Chromium, or installs it. `make setup` runs this module."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_PACKAGE_COMMANDS = {
    "apt-get": [["update", "-qq"], ["install", "-y", "-qq", "chromium"]],
    "dnf": [["install", "-y", "chromium"]],
    "pacman": [["-S", "--noconfirm", "--needed", "chromium"]],
    "apk": [["add", "chromium"]],
}
_INSTALL_TIMEOUT_S = 900

INSTRUCTION = (
    "No browser was found, and none could be installed. Install Chromium or Chrome "
    "(on Debian: sudo apt-get install chromium), then put it on PATH or set WEBBENCH_BROWSER to its full path."
)


def find_browser() -> str | None:
    """Return the path in WEBBENCH_BROWSER if that is set, else a browser on PATH, else Playwright's own, or None."""
    if chosen := os.environ.get("WEBBENCH_BROWSER"):
        return shutil.which(chosen)
    on_path = (path for name in _NAMES if (path := shutil.which(name)) and _starts(path))
    return next(on_path, None) or _find_downloaded()


def _find_downloaded() -> str | None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = playwright.chromium.executable_path
    return path if Path(path).exists() and _starts(path) else None


def _starts(path: str) -> bool:
    """Return whether the browser runs. A download can lack system libraries, and Ubuntu's package can be a stub."""
    return _run([path, "--version"], timeout_s=30)


def _run(command: list[str], timeout_s: int = _INSTALL_TIMEOUT_S) -> bool:
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    try:
        subprocess.run(
            command,
            check=True,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=environment,
            timeout=timeout_s,
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def _download() -> None:
    print("Downloading Playwright's Chromium…", file=sys.stderr)
    _run([sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"])


def _install_package() -> None:
    manager = next((name for name in _PACKAGE_COMMANDS if shutil.which(name)), None)
    if manager is None:
        return
    print(f"Installing Chromium with {manager}…", file=sys.stderr)
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    for arguments in _PACKAGE_COMMANDS[manager]:
        _run([*as_root, manager, *arguments])


def install_browser() -> str | None:
    """Return a browser's path. If there is none, try Playwright's download, and then the system's package."""
    browser = find_browser()
    for install in (_download, _install_package):
        if browser or os.environ.get("WEBBENCH_BROWSER"):
            break
        install()
        browser = find_browser()
    return browser


if __name__ == "__main__" and not install_browser():
    # The site runs without a browser, so set-up continues. Commands that need one repeat this instruction.
    print(INSTRUCTION, file=sys.stderr)
