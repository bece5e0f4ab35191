"""Arguments that several subcommands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evaluation.limits import MAX_TRIALS

if TYPE_CHECKING:
    from evaluation.outcomes import Prices

# A path that does not exist is bad input (exit 1), which its reader reports, not bad usage (exit 2).
PATH = click.Path(path_type=Path, readable=False)
TRIALS = click.IntRange(1, MAX_TRIALS)

results_argument = click.argument("results", type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on stdout.")


def price_options(command: Callable[..., Any]) -> Any:
    for side in ("output", "input"):
        command = click.option(
            f"--{side}-price",
            type=click.FloatRange(0, 1e6),
            metavar="USD",
            help=f"The price of a million {side} tokens.",
        )(command)
    return command


def read_prices(input_price: float | None, output_price: float | None) -> "Prices | None":
    from evaluation.outcomes import Prices

    if input_price is None and output_price is None:
        return None
    if input_price is None or output_price is None or math.isnan(input_price + output_price):
        raise click.UsageError("Give both --input-price and --output-price, as numbers.")
    return Prices(input_price, output_price)
