"""The keys of a debate study file."""

import math
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from swaycheck._contract.secrets import is_secret_parameter
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.config import ConfigTable, EngineConfig, Reference
from swaycheck_analyzers._engine.plan import Plan

Answers = Literal["label", "number", "probability", "weights"]
Money = Annotated[float, Meta(ge=0, le=1e15)]
Name = Annotated[str, Meta(min_length=1)]
JUDGE = "judge"
LIST_CURRENCY = "USD"  # of models' list prices
_MOST_AGENTS = 50

# They decide how recorded answers are scored, and change none. A folder may be scored anew under others.
_SCORING = ("rounds", "budgets", "stopping", "horizon_days", "held_out_from", "deadline", "late")
_NOT_IN_PLAN = ("events", "documents", "tool_prices", "training_cutoff")
_OF_DATA = ("prices", "confirmed_jumps")  # in [portfolio], and no part of the plan
_RULE_KEYS = {"label": "positions", "number": "scale", "probability": "scale"}  # forecast to position
_TOLD_TO_AGENTS = ("max_weight", "min_weight", "min_cash", "over_limit")


class SpeakerConfig(ConfigTable, frozen=True, kw_only=True):
    """An agent or the judge: a role on a model, or a function of the user's."""

    name: Name | None = None
    role: str | None = None
    model: Name | None = None
    function: Reference | None = None
    arguments: dict[str, Any] = {}
    cost: Money | None = None  # of a turn for which no token count is seen


class PortfolioConfig(ConfigTable, frozen=True, kw_only=True):
    """How answers become positions, and what trading them costs."""

    prices: Name
    capital: Annotated[float, Meta(gt=0, le=1e15)]
    cost_bps: Annotated[float, Meta(ge=0, le=1000)]
    currency: Annotated[str, Meta(min_length=3, max_length=3)] = "USD"
    assets: tuple[Name, ...] = ()
    max_weight: Annotated[float, Meta(gt=0, le=1)] = 1
    min_weight: Annotated[float, Meta(ge=-1, le=0)] = 0
    min_cash: Annotated[float, Meta(ge=0, lt=1)] = 0
    over_limit: Literal["clip", "invalid"] = "clip"
    missing_prices: Literal["refuse", "skip"] = "refuse"
    confirmed_jumps: dict[str, tuple[date, ...]] = {}  # by asset: days of real moves that look like splits
    price_time: Any = None  # a time of day, in quotes or not
    positions: dict[str, Annotated[float, Meta(ge=-1, le=1)]] = {}  # by label
    scale: Annotated[float, Meta(ge=-1e12, le=1e12)] | None = None
    neutral: Annotated[float, Meta(ge=-1e15, le=1e15)] | None = None


class DebateConfig(EngineConfig, frozen=True, kw_only=True):
    """The top of a debate study's file."""

    events: Name | None = None
    documents: Name | None = None
    answers: Answers = "label"
    choices: tuple[Name, ...] = ()
    task: str | None = None
    agent: tuple[SpeakerConfig, ...] = ()
    judge: SpeakerConfig | None = None
    arguments: dict[str, Any] = {}
    rounds: Annotated[int, Meta(ge=1, le=50)] = 1  # of revision, after the first answers
    repeats: Annotated[int, Meta(ge=1, le=1000)] = 1
    budgets: Annotated[tuple[Annotated[int, Meta(gt=0)], ...], Meta(max_length=8)] = ()
    stopping: bool = False
    retrieval: bool = False
    invalid: Literal["previous", "drop"] = "previous"
    deadline: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    late: Literal["use", "drop"] = "use"
    horizon_days: Annotated[int, Meta(ge=0, le=36_500)] | None = None
    held_out_from: date | None = None
    training_cutoff: date | None = None
    timezone: Name | None = None
    tool_prices: dict[str, Money] = {}
    portfolio: PortfolioConfig | None = None

    @property
    def names(self) -> list[str]:
        """The agents' names. The first is the `single` arm's."""
        return [(one.name or f"agent {seat}").strip() for seat, one in enumerate(self.agent, 1)]

    @property
    def speakers(self) -> dict[str, SpeakerConfig]:
        """The agents, and the judge: the one declared, or else the shared model."""
        judge = self.judge or (SpeakerConfig() if "model" in self.arguments else None)
        return dict(zip(self.names, self.agent, strict=True)) | ({JUDGE: judge} if judge else {})

    @property
    def currency(self) -> str | None:
        """The bill's currency. None if the study has prices of its own, and no portfolio to name it."""
        if self.portfolio:
            return self.portfolio.currency.upper()
        return None if self.prices else LIST_CURRENCY

    def check(self, file: Path) -> None:
        """Refuse what the types alone let through."""
        super().check(file)
        for problem in (*self._speaker_problems(), *self._plan_problems(), *self._portfolio_problems()):
            raise InputError(f"{file}: {problem}.")

    def plan(self) -> Plan:
        """Return the keys that affect what an agent is asked."""
        plan = {key: value for key, value in super().plan().items() if key not in _SCORING + _NOT_IN_PLAN}
        for speaker in (*plan["agent"], plan["judge"] or {}):
            speaker.pop("cost", None)  # like any price, it may be supplied afterwards
        portfolio = plan.pop("portfolio") or {}
        limits = {key: value for key, value in portfolio.items() if key in _TOLD_TO_AGENTS}
        return plan | ({"portfolio": limits} if limits and self.answers == "weights" else {})

    def scoring_plan(self) -> Plan:
        """Return the other keys that are declared before a result is seen."""
        written = super().plan()
        rules = {key: value for key, value in (written["portfolio"] or {}).items() if key not in _OF_DATA}
        scoring = {key: written[key] for key in _SCORING}
        return scoring | ({"portfolio": rules} if rules else {})

    def _speaker_problems(self) -> Iterator[str]:
        names = [name.casefold() for name in self.names]
        if not 2 <= len(names) <= _MOST_AGENTS:
            yield (
                f"a debate needs 2 to {_MOST_AGENTS} agents, and this has {len(names)}. "
                "Give each an [[agent]] table with a `role` or a `function`"
            )
            return
        for name in names:
            if name == JUDGE:
                yield 'an agent is named "judge". Declare the judge under [judge], or rename the agent'
            if names.count(name) > 1:
                yield f'two agents are named "{name}". Rename one'
        for name, one in self.speakers.items():
            if one.function and (one.model or one.role):
                yield f"{name} has a `function`, so its `role` and `model` belong in its `arguments`"
            arguments = self.arguments | one.arguments
            if not (one.function or one.model or arguments.get("model")):
                yield f"{name} has no `model` or `function`. Give it one, or set `model` under [arguments]"
            for key, value in () if one.function else arguments.items():
                if key != "api_key_env" and isinstance(value, str) and is_secret_parameter(key):
                    yield f"`{key}` is a secret. Put it in a variable, and name that with `api_key_env`"

    def _plan_problems(self) -> Iterator[str]:
        if self.events is None:
            yield 'there is no table of events. Add events = "events.csv"'
        if any(low >= high for low, high in pairwise(self.budgets)):
            yield "`budgets` must rise, each given once, as in [2000, 6000]"
        if self.choices and self.answers != "label":
            yield f'`choices` are for labels, and `answers` is "{self.answers}". Remove one'
        if self.late == "drop" and self.deadline is None:
            yield 'late = "drop" needs a `deadline`, in seconds'
        if self.retrieval and self.documents is None:
            yield 'retrieval = true needs documents to fetch. Add documents = "documents.csv"'

    def _portfolio_problems(self) -> Iterator[str]:
        rules = self.portfolio
        if rules is None:
            if self.answers == "weights":
                yield "weights are scored on prices. Add [portfolio] with `prices`, `capital` and `cost_bps`"
            return
        if not self.horizon_days:
            yield "a portfolio needs `horizon_days` of 1 or more: how long a decision is meant to hold"
        needed = _RULE_KEYS.get(self.answers)
        given = {"positions": bool(rules.positions), "scale": rules.scale is not None}
        if needed and not given[needed]:
            example = "{ buy = 0.1, hold = 0, sell = 0 }" if needed == "positions" else "0.5"
            yield f"[portfolio] needs a rule from forecast to position, such as {needed} = {example}"
        for key, is_given in given.items():
            if is_given and key != needed:
                yield f'`{key}` in [portfolio] has no use with answers = "{self.answers}". Remove it'
        for label, weight in rules.positions.items():
            if not rules.min_weight <= weight <= min(rules.max_weight, 1 - rules.min_cash):
                limit = (
                    "min_weight" if weight < 0 else "max_weight" if weight > rules.max_weight else "min_cash"
                )
                yield (
                    f"`positions` in [portfolio] gives {label} a weight of {weight:g}, which {limit} = "
                    f"{getattr(rules, limit):g} forbids. Change one of them"
                )
        if rules.scale is not None and math.isclose(rules.scale, 0):
            yield "`scale` in [portfolio] is 0, so no forecast would take a position. Give another"
