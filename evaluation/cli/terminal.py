"""Shows progress and warnings on stderr, so that stdout can be piped."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import click


def warn(warnings: Iterable[object]) -> None:
    for warning in warnings:
        click.echo(f"{click.style('Warning:', fg='yellow')} {warning}", err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that reports progress, as a live bar on a terminal or as one closing line in a log."""
    from rich import progress  # slow to import, and `--help` draws no bar
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:<9}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
    )
    with progress.Progress(*columns, progress.TimeElapsedColumn(), console=Console(stderr=True)) as bar:
        task = bar.add_task(label, total=None, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=total > 0)
