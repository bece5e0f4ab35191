"""Defines `webbench practice`, which serves the practice shop and writes its tasks."""

import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from evaluation.practice.suites.catalogue import SUITES
from evaluation.practice.suites.reconstruction import TASK_ID, write_rebuilds

SUITE_NAMES = ("practice-navigation", "practice-operator", "practice-fetch")
DEFAULT_PORT = 8001

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    metavar="N",
    help="The shop's port.",
)


def open_shop(stack: ExitStack, port: int) -> str:
    """Serve the practice shop until `stack` closes, and return its URL."""
    # These load Flask, which `--help` should not wait for.
    from evaluation.network.wsgi import serve_app
    from evaluation.practice.shop.app import create_app

    try:
        return stack.enter_context(serve_app(create_app(), port))
    except OSError as error:
        raise click.ClickException(f"Port {port} cannot be used for the practice shop ({error.strerror}).") from None


@click.group()
def practice() -> None:
    """The practice shop and its tasks."""


@practice.command()
@port_option
def serve(port: int) -> None:
    """Run the practice shop alone, on 127.0.0.1."""
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        click.echo(f"The practice shop is running at {open_shop(stack, port)}/. Stop it with Ctrl+C.")
        signal.pause()


@practice.command()
@click.argument("suite", type=click.Choice(SUITE_NAMES))
@port_option
def tasks(suite: str, port: int) -> None:
    """Print a practice suite as a task file."""

    click.echo(SUITES[suite].write_file(f"http://127.0.0.1:{port}").content, nl=False)


@practice.command()
@click.argument("folder", type=click.Path(path_type=Path))
def rebuilds(folder: Path) -> None:
    """Write the shop as a Harbor task, with three candidates to verify, into the new FOLDER."""

    if folder.exists() and any(folder.iterdir()):
        raise click.ClickException(f"{folder} is not empty. Name a new folder.")
    click.echo(f"Try: webbench verify {write_rebuilds(folder)} {folder / 'restyled' / TASK_ID} --output restyled")
