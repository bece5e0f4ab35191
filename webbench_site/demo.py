"""Runs the practice shop beside an installation's site."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, field

from django.conf import settings

from evaluation.network.wsgi import serve_app
from evaluation.practice.shop.app import create_app
from leaderboard.suites.services.demo import start_demo

_ALLOWED = "WEBBENCH_ALLOWED_ADDRESSES"


@dataclass(frozen=True)
class Practice:
    """Holds the message to print about the practice shop, and the environment that workers need to reach it."""

    message: str = ""
    environment: dict[str, str] = field(default_factory=dict)  # lets the workers' browsers through to the shop


def open_practice(stack: ExitStack, site_port: int, *, demo: bool) -> Practice:
    """Start the practice shop if `demo` is set, or if this installation has run it before.

    The practice tasks name the shop's port, so an installation keeps the port that it first had.
    """
    port_file = settings.DATA_DIR / "practice-port"
    if not demo and not port_file.exists():
        return Practice()
    ports = [int(port_file.read_text())] if port_file.exists() else [site_port % 65535 + 1, 0]
    for port in ports:
        try:
            url = stack.enter_context(serve_app(create_app(), port))
            break
        except OSError:
            continue
    else:
        return Practice(f"Port {ports[0]} is taken, so the practice shop is off and its suites cannot be run.")
    port_file.write_text(url.rpartition(":")[2])
    message = f"The practice shop is at {url}/."
    if demo and start_demo(url):
        message += " Baselines are running on it now, and the boards fill as they finish."
    return Practice(message, {_ALLOWED: f"{os.environ.get(_ALLOWED, '')},{url.removeprefix('http://')}"})
