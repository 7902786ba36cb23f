"""Caps on money and tokens. Every attempt counts, finished or not, in this command and earlier ones."""

from collections.abc import Iterable, Mapping, Sequence

from swaycheck_analyzers._engine.config import EngineConfig
from swaycheck_analyzers._engine.jobs import Outcome
from swaycheck_analyzers._engine.manifest import StudySpend
from swaycheck_analyzers._read.runs.bill import spend_of
from swaycheck_analyzers._read.runs.pricing import Price, cost

# A few jobs may need no model. If this many show none, the agent's client is not traced.
_MAX_UNMETERED_JOBS = 10
GRADING = "grader"  # in the ledger, the job of each call to the grader


def spend(attempts: Sequence[Outcome], prices: Mapping[str, Price]) -> StudySpend:
    """Return what these attempts used in all."""
    spent = spend_of([entry for outcome in attempts for entry in outcome.billed], prices)
    runs = sum(outcome.job != GRADING for outcome in attempts)
    return StudySpend(spent.input_tokens, spent.output_tokens, spent.cost, attempts=runs)


class Budget:
    """Admits a job only if it, and those under way, would fit at the price of the dearest so far."""

    def __init__(self, config: EngineConfig, attempts: Iterable[Outcome]) -> None:
        self._prices = config.prices
        caps = {"max_cost": config.max_cost, "max_tokens": config.max_tokens}
        self._caps = {name: cap for name, cap in caps.items() if cap is not None}
        self._spent = dict.fromkeys(self._caps, 0.0)
        self._dearest = {(name, grading): 0.0 for name in self._caps for grading in (False, True)}
        self._successes = 0
        self._saw_model = False
        self._unenforceable: str | None = None
        for outcome in attempts:
            self.add(outcome)

    def add(self, outcome: Outcome) -> None:
        """Count an attempt."""
        usage, grading = outcome.billed, outcome.job == GRADING
        self._successes += outcome.status == "ok" and not grading
        self._saw_model |= bool(outcome.usage) and not grading
        for name in self._caps:
            amount: float | None = sum((u.input_tokens or 0) + (u.output_tokens or 0) for u in usage)
            if silent := [u.model or "the model" for u in usage if u.input_tokens is None]:
                self._unenforceable = (
                    f"{name} cannot be enforced, as {silent[0]} reports no token counts. "
                    "Have it report them (for OpenAI streams, with include_usage), or remove the cap"
                )
            elif name == "max_cost" and (amount := cost(usage, self._prices)) is None:
                model = next(u.model for u in usage if cost([u], self._prices) is None)
                self._unenforceable = (
                    f"max_cost cannot be enforced, as the price of {model} is unknown. Give its `input` and "
                    f'`output` prices per million tokens under [prices."{model}"], or use max_tokens'
                )
            self._spent[name] += amount or 0
            self._dearest[name, grading] = max(self._dearest[name, grading], amount or 0)

    def refusal(self, under_way: int, *, grading: bool = False) -> str | None:
        """Return why another job, or another call to the grader, may not start now, or None if it may."""
        if self._unenforceable:
            return self._unenforceable
        if self._caps and not self._saw_model and self._successes >= _MAX_UNMETERED_JOBS:
            return (
                f"{next(iter(self._caps))} cannot be enforced, as no run has shown a model call. "
                "Use a client that swaycheck traces, or remove the cap"
            )
        if self._caps and not self._successes and under_way and not grading:
            return "the price of a run is not known yet"
        for name, cap in self._caps.items():
            if self._spent[name] + (under_way + 1) * self._dearest[name, grading] > cap * (1 + 1e-9):
                spent = f"{self._spent[name]:,.4f}".rstrip("0").rstrip(".")
                what = "call to the grader" if grading else "run"
                return f"another {what} could pass {name} = {cap:,}, with {spent} spent. Raise {name}"
        return None
