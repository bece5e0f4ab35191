"""The commands that run the site and its workers: `webbench serve`, `web` and `worker`."""

import socket
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from webbench_site.supervisor import Child

_HOST = "127.0.0.1"
_QUEUES = {"scoring": 2, "browsers": 2, "judges": 16}  # how many jobs `serve` runs at once on each
# Without -P, a folder named like one of our packages in the working directory would be imported instead.
_PYTHON = [sys.executable, "-P", "-m"]


def port_option(default: int) -> Any:
    ports = click.IntRange(0, 65535)
    return click.option(
        "--port", type=ports, default=default, show_default=True, metavar="N", help="0 takes any free port."
    )


def listen(port: int, host: str = _HOST) -> socket.socket:
    try:
        return socket.create_server((host, port), backlog=1024)
    except OSError as error:
        message = f"Port {port} cannot be used ({error.strerror}). Choose another with --port, or make run PORT=8001."
        raise click.ClickException(message) from None


@contextmanager
def open_site(
    listener: socket.socket, environment: dict[str, str] | None = None, processes: int = 2
) -> Iterator["Child"]:
    """Yield the gunicorn process that will serve the site on this socket, for `supervise` to start."""
    from webbench_site.supervisor import Child

    gunicorn = [*_PYTHON, "gunicorn", "webbench_site.wsgi", f"--bind=fd://{listener.fileno()}", "--preload"]
    gunicorn += [f"--workers={processes}", "--graceful-timeout=3", "--log-level=warning"]
    gunicorn += ["--worker-class=webbench_site.server.worker.WaitressWorker"]
    with tempfile.TemporaryDirectory(prefix="webbench-metrics-") as shared:  # where its processes add up their counts
        environment = {"PROMETHEUS_MULTIPROC_DIR": shared, **(environment or {})}
        yield Child("site", [*gunicorn, "--no-control-socket"], (listener.fileno(),), environment)


def _set_up_first_admin() -> None:
    """Create the Maintainers team and the first admin if they are absent, and print the new password."""
    from leaderboard.accounts.services import get_maintainers
    from webbench_site.installation import create_first_admin

    get_maintainers()  # so that staff have a team to submit for
    if admin := create_first_admin():
        click.echo(f"The first admin was created. Its password is shown only this once.\n  Username: {admin[0]}")
        click.echo(f"  Password: {admin[1]}")


@click.command()
@port_option(default=8000)
@click.option("--demo", is_flag=True, help="Add the practice suites if they are absent, and run baselines on them.")
def serve(port: int, demo: bool) -> None:
    """Migrate, then run the site and its workers on 127.0.0.1."""
    from django.conf import settings
    from django.db import connections

    from leaderboard.site_url import remember_site_url
    from webbench_site import installation
    from webbench_site.supervisor import Child, is_responding, supervise

    listener = listen(port)
    port = listener.getsockname()[1]
    url = f"http://{_HOST}:{port}"

    installation.start_django()
    from webbench_site.demo import open_practice

    with listener, ExitStack() as stack:
        _set_up_first_admin()
        practice = open_practice(stack, port, demo=demo)
        remember_site_url(url)
        connections.close_all()

        def announce() -> bool:
            if not is_responding(port, "/healthz"):
                return False
            if practice.message:
                click.echo(practice.message)
            click.echo(f"Webbench is running at {url}/ with its data in {settings.DATA_DIR}. Stop it with Ctrl+C.")
            return True

        children = [stack.enter_context(open_site(listener, practice.environment))]
        for queue, concurrency in _QUEUES.items():
            command = [*_PYTHON, "webbench_site", "worker", "--concurrency", str(concurrency), "--queue", queue]
            children.append(Child(f"{queue} worker", command, environment=practice.environment))
        supervise(children, announce)


@click.command()
@click.option("--host", default=_HOST, show_default=True, metavar="ADDRESS", help="0.0.0.0 in a container.")
@port_option(default=8000)
@click.option("--processes", type=click.IntRange(1, 64), default=2, show_default=True, metavar="N", help="One a core.")
def web(host: str, port: int, processes: int) -> None:
    """Migrate, then run the site alone. Start its workers with `webbench worker`."""
    from django.db import connections

    from webbench_site.installation import start_django
    from webbench_site.supervisor import is_responding, supervise

    start_django()
    with listen(port, host) as listener, open_site(listener, processes=processes) as site:
        _set_up_first_admin()
        connections.close_all()
        port = listener.getsockname()[1]

        def announce() -> bool:
            if is_up := is_responding(port, "/healthz", _HOST if host == "0.0.0.0" else host):
                click.echo(f"Webbench is running at http://{host}:{port}/, with no workers of its own.")
            return is_up

        supervise([site], announce)


@click.command()
@click.option(
    "--concurrency",
    type=click.IntRange(1, 256),
    default=2,
    show_default=True,
    metavar="N",
    help="Jobs run at once.",
)
@click.option("--queue", "queues", type=click.Choice(list(_QUEUES)), multiple=True, help="Repeatable. All by default.")
@click.option("--check", is_flag=True, help="Start none, and exit with 0 if one on this machine is alive.")
def worker(concurrency: int, queues: tuple[str, ...], check: bool) -> None:
    """Run a Celery worker alone."""
    from webbench_site.installation import load_django, start_django

    if check:
        load_django()
        from leaderboard.jobs.selectors import live_workers

        if not live_workers().filter(name__startswith=f"{socket.gethostname()},").exists():
            raise click.ClickException("No worker on this machine is alive.")
        return
    start_django()
    from celery.exceptions import SecurityWarning

    from webbench_site.celery import app

    warnings.simplefilter("ignore", SecurityWarning)  # its advice to root is a flag that this command lacks

    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.Worker(concurrency=concurrency, queues=list(queues or _QUEUES), quiet=True, **alone).start()
