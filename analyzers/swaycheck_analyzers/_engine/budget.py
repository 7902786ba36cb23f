"""Caps on money and tokens. Every attempt counts, finished or not, in this command and earlier ones."""

from collections.abc import Iterable, Mapping, Sequence

from swaycheck_analyzers._engine.config import EngineConfig
from swaycheck_analyzers._engine.jobs import Outcome
from swaycheck_analyzers._engine.manifest import StudySpend
from swaycheck_analyzers._read.runs.bill import spend_of
from swaycheck_analyzers._read.runs.pricing import Price, cost

# A few jobs may need no model. If this many show none, the agent's client is not traced.
_MAX_UNMETERED_JOBS = 10


def spend(attempts: Sequence[Outcome], prices: Mapping[str, Price]) -> StudySpend:
    """Return what these attempts used in all."""
    spent = spend_of([entry for outcome in attempts for entry in outcome.billed], prices)
    return StudySpend(spent.input_tokens, spent.output_tokens, spent.cost, attempts=len(attempts))


class Budget:
    """Admits a job only if it, and those under way, would fit at the price of the dearest so far."""

    def __init__(self, config: EngineConfig, attempts: Iterable[Outcome]) -> None:
        self._prices = config.prices
        caps = {"max_cost": config.max_cost, "max_tokens": config.max_tokens}
        self._caps = {name: cap for name, cap in caps.items() if cap is not None}
        self._spent = dict.fromkeys(self._caps, 0.0)
        self._dearest = dict.fromkeys(self._caps, 0.0)
        self._successes = 0
        self._saw_model = False
        self._unenforceable: str | None = None
        for outcome in attempts:
            self.add(outcome)

    def add(self, outcome: Outcome) -> None:
        """Count an attempt."""
        usage = outcome.billed
        self._successes += outcome.status == "ok"
        self._saw_model |= bool(outcome.usage)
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
            self._dearest[name] = max(self._dearest[name], amount or 0)

    def refusal(self, under_way: int) -> str | None:
        """Return why another job may not start now, or None if it may."""
        if self._unenforceable:
            return self._unenforceable
        if self._caps and not self._saw_model and self._successes >= _MAX_UNMETERED_JOBS:
            return (
                f"{next(iter(self._caps))} cannot be enforced, as no run has shown a model call. "
                "Use a client that swaycheck traces, or remove the cap"
            )
        if self._caps and not self._successes and under_way:
            return "the price of a run is not known yet"
        for name, cap in self._caps.items():
            if self._spent[name] + (under_way + 1) * self._dearest[name] > cap * (1 + 1e-9):
                spent = f"{self._spent[name]:,.4f}".rstrip("0").rstrip(".")
                return f"another run could pass {name} = {cap:,}, with {spent} spent. Raise {name}"
        return None
