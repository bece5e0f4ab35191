"""`webbench serve` and `webbench worker`."""

import http.client
import socket
import sys
import warnings

import click

_HOST = "127.0.0.1"
# Without -P, a folder named like one of our packages in the working directory would be imported instead.
_PYTHON = [sys.executable, "-P", "-m"]


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    metavar="N",
    help="0 takes any free port.",
)
def serve(port: int) -> None:
    """Migrate, then run the site and a worker on 127.0.0.1."""
    from django.conf import settings
    from django.db import connections

    from webbench_site import installation
    from webbench_site.supervisor import Child, supervise

    try:
        listener = socket.create_server((_HOST, port), backlog=1024)
    except OSError as error:
        message = f"Port {port} cannot be used ({error.strerror}). Choose another with --port, or make run PORT=8001."
        raise click.ClickException(message) from None
    port = listener.getsockname()[1]
    address = f"http://{_HOST}:{port}"

    installation.start_django()
    from leaderboard.services.teams import get_maintainers

    get_maintainers()  # so that staff have a team to submit for
    installation.remember_address(address)
    if admin := installation.create_first_admin():
        click.echo(f"The first admin was created. Its password is shown only this once.\n  Username: {admin[0]}")
        click.echo(f"  Password: {admin[1]}")
    connections.close_all()

    def announce() -> bool:
        if not _is_healthy(port):
            return False
        click.echo(f"Webbench is running at {address}/ with its data in {settings.DATA_DIR}. Stop it with Ctrl+C.")
        return True

    gunicorn = [*_PYTHON, "gunicorn", "webbench_site.wsgi", f"--bind=fd://{listener.fileno()}", "--preload"]
    gunicorn += [
        "--workers=2",
        "--threads=8",
        "--graceful-timeout=3",
        "--log-level=warning",
        "--no-control-socket",
    ]
    site = Child("site", gunicorn, sockets=(listener.fileno(),))
    with listener:
        supervise([site, Child("worker", [*_PYTHON, "webbench_site", "worker"])], announce)


def _is_healthy(port: int) -> bool:
    connection = http.client.HTTPConnection(_HOST, port, timeout=1)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


@click.command()
@click.option(
    "--concurrency",
    type=click.IntRange(1, 256),
    default=2,
    show_default=True,
    metavar="N",
    help="Jobs run at once.",
)
def worker(concurrency: int) -> None:
    """Run a Celery worker alone."""
    from webbench_site.installation import start_django

    start_django()
    from celery.exceptions import SecurityWarning

    from webbench_site.celery import app

    warnings.simplefilter("ignore", SecurityWarning)  # its advice to root is a flag that this command lacks

    app.Worker(
        concurrency=concurrency, quiet=True, without_gossip=True, without_mingle=True, without_heartbeat=True
    ).start()
