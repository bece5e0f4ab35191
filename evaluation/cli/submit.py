"""Defines `webbench submit`, which uploads results to a site."""

import json
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evaluation.cli import options
from evaluation.cli.terminal import progress_bar, warn
from evaluation.core.environment import read_limits
from evaluation.core.errors import Problem, printable
from evaluation.files.sources import open_source, pack_source

if TYPE_CHECKING:
    from evaluation.cli.api_client import Client

_POLL_S = 1
_PENDING_STATES = ("reading", "scoring")
_FAILED_STATES = ("invalid", "failed", "cancelled", "duplicate")  # a duplicate is followed, unless it was refused


@click.command()
@options.results_argument
@click.option("--server", required=True, envvar="WEBBENCH_SERVER", show_envvar=True, metavar="URL", help="The site.")
@click.option(
    "--token", required=True, envvar="WEBBENCH_TOKEN", show_envvar=True, help="One of your team's API tokens."
)
@click.option("--suite", required=True, metavar="SLUG", help="The suite, whose latest version is used.")
@click.option("--agent", metavar="NAME", help="Its name on the board. That of RESULTS by default.")
@click.option("--model", default="", metavar="NAME", help="The model that the agent used.")
@click.option("--link", "links", multiple=True, metavar="URL", help="Code, paper or product. Can be repeated.")
@click.option("--notes", default="", metavar="TEXT", help="Shown with the submission.")
@options.price_options
@click.option("--dry-run", is_flag=True, help="Have the server check the results, at no cost in quota.")
@click.option("--publish", is_flag=True, help="Publish it once it is scored. Otherwise it stays private.")
@click.option("--wait", is_flag=True, help="Wait for the score, and fail if there is none.")
@options.json_option
def submit(
    results: Path,
    server: str,
    token: str,
    agent: str | None,
    input_price: float | None,
    output_price: float | None,
    wait: bool,
    as_json: bool,
    **entry: Any,
) -> None:
    """Upload RESULTS (a folder, zip or tar) to a site, and print the submission's link.

    If it is cut off, run it again: it sends only what is missing, and makes one submission.
    """

    from evaluation.cli.api_client import Client  # httpx2 would make `submit --help` half as slow again

    options.read_prices(input_price, output_price)
    name = results.resolve().name
    client = Client(server, token.strip())
    entry |= {
        "agent": agent or options.name_results(results),
        "input_price_usd": input_price,
        "output_price_usd": output_price,
    }
    client.check_size(entry["suite"], name, 0 if results.is_dir() else results.stat().st_size)
    with tempfile.TemporaryDirectory() as folder:
        archive = _pack(results, Path(folder, "results.zip")) if results.is_dir() else results
        with progress_bar("Uploading") as progress:
            submission = client.upload(archive, name, entry, progress)
    if wait or entry["dry_run"]:
        click.echo(f"Waiting for {submission['url']}", err=True)
        submission = _wait(client, submission)
    if as_json:
        click.echo(json.dumps(submission, indent=2))
    else:
        _print(submission)
    if wait and submission["provisional"]:
        raise click.ClickException("Some attempts have no verdict, so the submission cannot be ranked.")
    if submission["state"] in _FAILED_STATES:
        raise click.ClickException(f"The submission is {submission['state']}. {submission['error']}")


def _pack(results: Path, archive: Path) -> Path:

    with open_source(results, read_limits()) as source, progress_bar("Packing") as progress:
        pack_source(source, archive, progress)
    return archive


def _wait(client: "Client", submission: dict[str, Any]) -> dict[str, Any]:
    """Poll until the submission has been read and scored, and return it. A duplicate leads to its original."""
    said = ""
    with progress_bar("Working") as progress:
        while submission["state"] in _PENDING_STATES:
            if state := submission["progress"]:
                progress(state["done"], state["total"])
                if (news := _describe_wait(state)) and news != said:
                    click.echo(said := news, err=True)
            time.sleep(_POLL_S)
            submission = client.call("GET", f"submissions/{submission['id']}/")
            if submission["state"] == "duplicate" and submission["duplicate_of"] and not submission["error"]:
                click.echo("The server already has these results.", err=True)
                submission = client.call("GET", f"submissions/{submission['duplicate_of']}/")
        progress(0, 0)
    return submission


def _describe_wait(state: dict[str, Any]) -> str:
    if state["running"]:
        return ""
    if not state["workers"]:
        return "No worker is running. The submission is safe, and starts when one returns."
    return f"Number {state['queue_position']} in the queue."


def _print(submission: dict[str, Any]) -> None:
    # This loads the scoring code, which an upload does not need.
    from evaluation.cli.score_tables import describe_score

    if submission["dry_run"] or submission["state"] == "invalid":
        for found in submission["findings"]:
            problem = Problem(found["message"], found["file"], found["line"], found["field"])
            click.echo(f"{printable(found['kind']):<10}{problem}")
    warn(map(printable, submission["warnings"]))
    if submission["state"] == "checked":
        click.echo("These results can be read. Nothing was stored, and no quota was used.")
    elif submission["metrics"]:
        click.echo(
            f"{printable(submission['agent'])}: {describe_score(submission['metrics'])}, {submission['listing']}"
        )
    click.echo(submission["url"])
