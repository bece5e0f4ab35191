"""Defines the arguments and options that several subcommands share.

Every command imports this module, so it imports the rest of the library only in the functions that need it.
"""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evaluation.core.errors import InputError
from evaluation.core.limits import MAX_TRIALS

if TYPE_CHECKING:
    from evaluation.llm.client import Endpoint
    from evaluation.stats.outcomes import Prices

_OPENAI = "https://api.openai.com/v1"

# A path that does not exist is bad input (exit 1), which its reader reports, not bad usage (exit 2).
PATH = click.Path(path_type=Path, readable=False)
TRIALS = click.IntRange(1, MAX_TRIALS)

results_argument = click.argument("results", type=PATH)
AGENT_MODEL_HELP = "The agent's model, for its list price where the results name none."
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on stdout.")


def expected_options(command: Callable[..., Any]) -> Any:
    tasks = click.option("--tasks", "task_file", type=PATH, metavar="FILE", help="The tasks that should be there.")
    trials = click.option("--trials", type=TRIALS, metavar="N", help="The trials that each task should have.")
    return tasks(trials(command))


def price_options(command: Callable[..., Any]) -> Any:
    for side in ("output", "input"):
        command = click.option(
            f"--{side}-price",
            type=click.FloatRange(0, 1e6),
            metavar="USD",
            help=f"The price of a million {side} tokens.",
        )(command)
    return command


def read_prices(input_price: float | None, output_price: float | None, prefix: str = "") -> "Prices | None":
    """Return the prices, or None if neither is given. `prefix` starts the flags' names in messages."""
    from evaluation.stats.outcomes import Prices

    if input_price is None and output_price is None:
        return None
    if input_price is None or output_price is None or math.isnan(input_price + output_price):
        raise click.UsageError(f"Give both --{prefix}input-price and --{prefix}output-price, as numbers.")
    return Prices(input_price, output_price)


class Numbers(click.ParamType):
    """Parses a list of whole numbers within a range, separated by commas or spaces."""

    name = "N,N"

    def __init__(self, least: int, most: int) -> None:
        self._each: Any = click.IntRange(least, most)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[int]:
        return [self._each.convert(part, param, ctx) for part in str(value).replace(",", " ").split()]


PORTS = Numbers(1, 65535)


def join(lists: Sequence[list[int]]) -> list[int]:
    """Flatten the lists that a repeated `Numbers` option gives."""
    return [number for numbers in lists for number in numbers]


def model_options(command: Callable[..., Any]) -> Any:
    for option in (
        click.option(
            "--model-timeout",
            type=click.IntRange(1),
            default=180,
            show_default=True,
            metavar="SECONDS",
            help="For each call.",
        ),
        click.option("--vlm-ports", type=PORTS, multiple=True, help="Local model servers, used in rotation."),
        click.option("--api-key", metavar="KEY", envvar="WEBBENCH_API_KEY", help="Its key, or set WEBBENCH_API_KEY."),
        click.option("--api-base", metavar="URL", help="An OpenAI-compatible URL, such as https://host/v1."),
        click.option("--model", metavar="NAME", help="The first chat model that the server lists, by default."),
    ):
        command = option(command)
    return command


def web_options(command: Callable[..., Any]) -> Any:
    for option in (
        click.option("--ignore-https-errors", is_flag=True, help="Accept certificates that are not valid."),
        click.option("--timezone", default="", metavar="NAME", help="Such as Europe/Berlin."),
        click.option("--locale", default="", metavar="TAG", help="Such as en-GB."),
        click.option(
            "--proxy",
            default="",
            metavar="URL",
            envvar="WEBBENCH_PROXY",
            help="http, https or socks5, with user:password@ if it needs one. Or set WEBBENCH_PROXY.",
        ),
        click.option("--storage-state", type=PATH, metavar="FILE", help="A saved login, from `webbench login`."),
    ):
        command = option(command)
    return command


def check_url(url: str, flag: str, schemes: Sequence[str] = ("http", "https")) -> None:
    from evaluation.network.guard import locate

    try:
        locate(url, schemes)
    except InputError as error:
        raise click.UsageError(f"{flag} {error}.") from None


def read_key(api_key: str | None) -> str:
    if api_key and not (api_key.isascii() and api_key.strip().isprintable()):
        raise click.UsageError("--api-key holds a character that no key has.")
    return (api_key or "").strip()


def read_endpoint(
    model: str, api_base: str | None, api_key: str | None, ports: Sequence[list[int]], timeout_s: int
) -> "Endpoint | None":
    """Return the endpoint that the model options name, or None if they name none.

    OPENAI_API_KEY is sent only to OPENAI_BASE_URL or to OpenAI, never to a URL given in an option.
    """
    from evaluation.llm.client import Endpoint

    if api_base and ports:
        raise click.UsageError("Give --api-base or --vlm-ports, not both.")
    bases = [api_base] if api_base else [f"http://127.0.0.1:{port}/v1" for port in join(ports)]
    if not bases and model and (api_key := api_key or os.environ.get("OPENAI_API_KEY")):
        bases = [os.environ.get("OPENAI_BASE_URL") or _OPENAI]
    for base in bases:
        check_url(base, "--api-base")
    key = read_key(api_key)
    return Endpoint(tuple(bases), model, key, timeout_s) if bases else None
