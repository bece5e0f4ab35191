"""Defines `webbench convert` and `webbench schema`."""

import json
import tempfile
from pathlib import Path

import click

from evaluation.cli import options
from evaluation.cli.terminal import progress_bar


@click.command()
@options.results_argument
@click.argument("output", type=options.PATH)
def convert(results: Path, output: Path) -> None:
    """Write RESULTS, in any known layout, to the new folder OUTPUT in Webbench's own."""
    from evaluation.core.environment import read_limits
    from evaluation.core.errors import InputError, count_of
    from evaluation.core.tasks import name_folder
    from evaluation.files.sources import open_source
    from evaluation.pipeline.detection import detect_results
    from evaluation.pipeline.reading import ResultsReader

    if output.exists():
        raise InputError("exists already; name a new folder", file=str(output))
    output.parent.mkdir(parents=True, exist_ok=True)
    with (
        open_source(results, read_limits()) as source,
        tempfile.TemporaryDirectory(dir=output.parent, prefix=".") as draft,
    ):
        inventory = ResultsReader(detect_results(source), source)
        with progress_bar("Writing") as progress:
            for result in inventory.read(progress):
                for name, content in inventory.family.write_attempt(result):
                    path = Path(draft, "whole", name_folder(result.task.id), str(result.trial), name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
        Path(draft, "whole").rename(output)
    click.echo(f"Wrote {count_of(len(inventory.entries), 'attempt')} to {output}.")


@click.command()
def schema() -> None:
    """Print the JSON Schema of Webbench's own trajectory file."""
    from evaluation.layouts.native import describe_format

    click.echo(json.dumps(describe_format(), indent=1))
