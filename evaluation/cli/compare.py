"""Defines `webbench compare`, which compares two entries task by task."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evaluation.cli import options
from evaluation.cli.gates import Gates, gate_options
from evaluation.cli.table_options import column_option
from evaluation.cli.terminal import warn

if TYPE_CHECKING:
    from evaluation.analysis.comparison import Comparison

_SHOWN_TASKS = 20


@click.command()
@click.argument("a")
@click.argument("b")
@options.expected_options
@click.option("--scorer", metavar="NAME", help="For results. One that needs no model.")
@click.option(
    "--verdicts", type=options.PATH, multiple=True, metavar="FILE", help="A table of verdicts on A. Given again, on B."
)
@column_option
@options.price_options
@click.option("--agent-model", "--model", default="", metavar="NAME", help=options.AGENT_MODEL_HELP)
@click.option("--token", envvar="WEBBENCH_TOKEN", show_envvar=True, help="For a private submission's URL.")
@click.option("--fail-on-regression", is_flag=True, help="Exit with 1 if A is worse than B on these very tasks.")
@gate_options
@options.json_option
def compare(
    a: str,
    b: str,
    task_file: Path | None,
    trials: int | None,
    scorer: str | None,
    verdicts: tuple[Path, ...],
    columns: tuple[str, ...],
    input_price: float | None,
    output_price: float | None,
    agent_model: str,
    token: str | None,
    fail_on_regression: bool,
    gates: Gates,
    as_json: bool,
) -> None:
    """Compare A, the new one, with B, task by task. Each is RESULTS, a bundle or a submission's URL."""
    from evaluation.analysis.ci_report import report_comparison, rule_on_regression
    from evaluation.analysis.sides import compare_sides
    from evaluation.cli.compare_inputs import Reading, read_side
    from evaluation.core.errors import printable
    from evaluation.layouts.table import NO_TABLE_OPTIONS, TableOptions, parse_columns
    from evaluation.stats.summaries import summarise_common

    if len(verdicts) > 2:
        raise click.UsageError("Give --verdicts once for A, and at most once more for B.")
    prices = options.read_prices(input_price, output_price)
    tables = [TableOptions.read(path, parse_columns(columns)) for path in verdicts or (None, None)]
    new, old = (
        read_side(given, Reading(task_file, trials, scorer, prices, token, table, agent_model))
        for given, table in zip((a, b), [*tables, NO_TABLE_OPTIONS], strict=False)
    )
    compared = compare_sides(new, old)
    summary = summarise_common(compared.a_outcomes)
    comparison = compared.comparison
    names = compared.names
    warn(compared.warnings)
    if as_json:
        click.echo(json.dumps(comparison.as_json(*names) | gates.as_json(summary), indent=2, allow_nan=False))
    else:
        _print(comparison, *map(printable, names))
    rulings = [rule_on_regression(compared)] if fail_on_regression else []
    gates.finish(report_comparison(new, old, compared, rulings + gates.rule_on_score(summary)))


def _print(comparison: "Comparison", a: str, b: str) -> None:
    from evaluation.core.errors import printable
    from evaluation.stats.summaries import MEAN_COST, format_figure, format_points, format_score

    score = comparison.score
    click.echo(f"On tasks like these (the board's test): {comparison.describe(a, b)}")
    if comparison.gate:
        click.echo(f"On these very tasks (the gate's test): {comparison.gate.describe(a, b)}")
    click.echo(f"\nScore: {format_score(score.a)} against {format_score(score.b)}")
    spread = ""
    if score.interval and score.standard_error is not None:
        low, high = map(format_points, score.interval)
        spread = f", 95% interval {low} to {high}"
        spread += f" (difference {score.difference:.4f}, standard error {score.standard_error:.5f})"
    click.echo(f"Difference: {format_points(score.difference)} points{spread}")
    for metric, paired in comparison.usage.items():
        if paired:
            notes = comparison.cost_notes if metric is MEAN_COST else ("", "")
            shown = " against ".join(
                format_figure(mean, metric.unit) + (f" ({printable(note)})" if note else "")
                for mean, note in zip((paired.a, paired.b), notes, strict=True)
            )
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
