"""Defines a judge's settings, and the record of what it was sent and what it replied."""

from typing import Literal

from evaluation.core.base import Frozen
from evaluation.core.evidence import Screenshot


class JudgeSettings(Frozen):
    """Holds everything besides the method and the model that can change a verdict."""

    temperature: float = 0.1
    max_tokens: int = 4096
    filter_tokens: int = 120_000
    upstream_filter: bool = False


class Question(Frozen):
    """Describes one call to a judge.

    The judge's instructions are in `system`. Whatever a task, page or agent wrote is in `data`, as JSON.
    """

    purpose: str
    system: str
    data: str
    screenshots: list[Screenshot] = []


class Reply(Frozen):
    text: str
    model: str  # as the server names it
    input_tokens: int | None = None
    output_tokens: int | None = None


class Exchange(Frozen):
    question: Question
    image_hashes: list[str] = []  # SHA-256 of each image as it was sent
    options: dict[str, object] = {}  # the rest of the request
    reply: Reply | None = None
    problem: str = ""
    cached: bool = False
    cost_usd: float | None = 0.0  # what this call added to the bill


class Judgement(Frozen):
    format: Literal[1] = 1
    method: str
    exchanges: list[Exchange] = []
    kept: list[int] = []  # the requests that a filter passed on, by their place in the capture, from 1
    dropped: dict[int, str] = {}  # and why each of the others went

    @property
    def cost_usd(self) -> float | None:
        costs = [exchange.cost_usd for exchange in self.exchanges]
        return None if None in costs else sum(cost or 0 for cost in costs)
