"""The `webbench models` commands, which run local model servers."""

import socket
import time

import click

from evaluation.cli import options


@click.group()
def models() -> None:
    """Run local model servers."""


@models.command(context_settings={"ignore_unknown_options": True})
@click.argument("model")
@click.argument("extra", nargs=-1, type=click.UNPROCESSED)
@click.option("--engine", type=click.Choice(["vllm", "llama.cpp"]), help="llama.cpp for GGUF, else vLLM, by default.")
@click.option("--gpus", type=options.Numbers(0, 1024), multiple=True, help="One server on each, such as 0,1.")
@click.option("--ports", type=options.PORTS, multiple=True, help="One server on each. From 8100 up by default.")
@click.option("--name", metavar="NAME", help="The name under which the model is served.")
@click.option("--program", metavar="PATH", help="The server's program, if it is not on PATH.")
@click.option(
    "--timeout",
    type=click.IntRange(1),
    default=900,
    show_default=True,
    metavar="SECONDS",
    help="How long loading may take.",
)
def serve(
    model: str,
    extra: tuple[str, ...],
    engine: str | None,
    gpus: tuple[list[int], ...],
    ports: tuple[list[int], ...],
    name: str | None,
    program: str | None,
    timeout: int,
) -> None:
    """Serve MODEL on 127.0.0.1 until Ctrl+C. EXTRA arguments, after --, go to each server."""
    from evaluation.llm.servers import plan_servers
    from webbench_site.supervisor import Child, is_responding, supervise

    servers = plan_servers(
        model,
        engine=engine,
        gpus=options.join(gpus),
        ports=options.join(ports),
        name=name,
        program=program,
        extra=extra,
    )
    for server in servers:
        try:
            socket.create_server(("127.0.0.1", server.port)).close()
        except OSError as error:
            raise click.ClickException(f"Port {server.port} cannot be used ({error.strerror}).") from None
    deadline = time.monotonic() + timeout

    def announce() -> bool:
        if silent := [str(server.port) for server in servers if not is_responding(server.port, "/health")]:
            if time.monotonic() > deadline:
                raise click.ClickException(f"No answer on port {', '.join(silent)} within {timeout} s.")
            return False
        listed = ",".join(str(server.port) for server in servers)
        click.echo(f"Every server answers. Use them with: webbench run --vlm-ports {listed}\nStop them with Ctrl+C.")
        return True

    children = [Child(f"server on port {each.port}", each.command, environment=each.environment) for each in servers]
    supervise(children, announce)
