"""What judging will take, before any call is made."""

from dataclasses import dataclass

from evaluation.judges.methods import Case
from evaluation.judges.tokens import TYPICAL_REPLY, estimate_question
from evaluation.outcomes import Prices
from evaluation.problems import count_of
from evaluation.scorers import Scorer
from evaluation.summaries import Unit, format_figure


@dataclass
class Estimate:
    """It counts what a cache may already hold."""

    attempts: int = 0
    calls: int = 0
    input_tokens: int = 0

    def add(self, scorer: Scorer, case: Case) -> None:
        if scorer.method and not scorer.settle(case.evidence):
            questions = scorer.method.foresee(case)
            self.attempts += 1
            self.calls += len(questions)
            self.input_tokens += sum(map(estimate_question, questions))

    def cost_usd(self, prices: Prices | None) -> float | None:
        return prices.cost_usd(self.input_tokens, self.calls * TYPICAL_REPLY) if prices else None

    def describe(self, prices: Prices | None) -> str:
        cost = f", or about {format_figure(self.cost_usd(prices), Unit.USD)}" if prices else ""
        calls = f"up to {count_of(self.calls, 'call')} and about {self.input_tokens:,} tokens in"
        return f"{count_of(self.attempts, 'attempt')} to judge: {calls}{cost}"
