"""Defines `webbench compare`, which compares two entries task by task."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evaluation.cli import options
from evaluation.cli.terminal import warn

if TYPE_CHECKING:
    from evaluation.analysis.comparison import Comparison

_SHOWN_TASKS = 20


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--tasks", "task_file", type=options.PATH, metavar="FILE", help="The tasks that results should have.")
@click.option("--trials", type=options.TRIALS, metavar="N", help="The trials that each task should have.")
@click.option("--scorer", metavar="NAME", help="For results. One that needs no model.")
@options.price_options
@click.option("--token", envvar="WEBBENCH_TOKEN", show_envvar=True, help="For a private submission's address.")
@click.option("--fail-on-regression", is_flag=True, help="Exit with 1 if A is worse than B by more than noise.")
@options.json_option
def compare(
    a: str,
    b: str,
    task_file: Path | None,
    trials: int | None,
    scorer: str | None,
    input_price: float | None,
    output_price: float | None,
    token: str | None,
    fail_on_regression: bool,
    as_json: bool,
) -> None:
    """Compare A, the new one, with B, task by task. Each is RESULTS, a bundle or a submission's address."""
    from evaluation.analysis.sides import compare_sides
    from evaluation.cli.compare_inputs import Reading, read_side
    from evaluation.core.errors import printable

    reading = Reading(task_file, trials, scorer, options.read_prices(input_price, output_price), token)
    compared = compare_sides(read_side(a, reading), read_side(b, reading))
    comparison = compared.comparison
    names = compared.names
    warn(compared.warnings)
    if as_json:
        click.echo(json.dumps(comparison.as_json(*names), indent=2, allow_nan=False))
    else:
        _print(comparison, *map(printable, names))
    if fail_on_regression and comparison.score.higher == "b":
        raise click.ClickException(f"{printable(names[0])} is a regression.")
    if fail_on_regression and comparison.unscored:
        raise click.ClickException("Some attempts have no verdict, so a regression cannot be ruled out.")


def _print(comparison: "Comparison", a: str, b: str) -> None:
    from evaluation.core.errors import printable
    from evaluation.stats.summaries import format_figure, format_points, format_score

    score = comparison.score
    click.echo(f"{comparison.describe(a, b)}\n\nScore: {format_score(score.a)} against {format_score(score.b)}")
    spread = ""
    if score.interval and score.standard_error is not None:
        low, high = map(format_points, score.interval)
        spread = f", 95% interval {low} to {high}"
        spread += f" (difference {score.difference:.4f}, standard error {score.standard_error:.5f})"
    click.echo(f"Difference: {format_points(score.difference)} points{spread}")
    for metric, paired in comparison.usage.items():
        if paired:
            shown = " against ".join(format_figure(each, metric.unit) for each in (paired.a, paired.b))
            click.echo(f"{metric.label}, by task: {shown}")
    for title, pairs in (("Fixed", comparison.fixed), ("Broken", comparison.broken)):
        click.echo(f"\n{title}: {len(pairs):,}")
        for pair in pairs[:_SHOWN_TASKS]:
            click.echo(f"{format_points(pair.difference):>8}  {printable(pair.task_id)}")
        if len(pairs) > _SHOWN_TASKS:
            click.echo("  and more, which --json lists")
    for facet, parts in comparison.facets.items():
        click.echo(f"\nBy {facet.label.lower()}:")
        for value, part in parts.items():
            click.echo(f"{format_points(part.difference):>8}  {printable(value)}")
