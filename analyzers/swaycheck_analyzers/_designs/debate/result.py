"""What an experiment found. None means unknown, or not applicable. Amounts are means over repeats."""

from typing import Any, Literal

import msgspec

from swaycheck_analyzers._audit.result import Interval, Record, report_json
from swaycheck_analyzers._base.identity import Identity
from swaycheck_analyzers._base.notices import Notice

EXPERIMENT_FORMAT = 1
# Debate must beat each of these that a study has. The first is what one would use in its place.
RIVALS = {"ensemble": "the ensemble", "self_review": "self-review", "no_contact": "the run without contact"}
Measure = Literal["accuracy", "brier", "squared_error", "pair_accuracy"]
Component = Literal["more_agents", "more_compute", "judge", "communication", "retrieval"]
Finding = Literal["better", "worse", "not_shown", "identical", "not_run", "not_enough_data"]
Advice = Literal["keep", "drop", "inconclusive"]
Verdict = Literal[
    "pays",
    "helps",
    "costs_more_than_it_gains",
    "hurts",
    "unattributed",
    "none_shown",
    "not_run",
    "not_enough_data",
    "compromised",
]


class ArmBill(Record, frozen=True, kw_only=True):
    """What an arm used. No token counts twice: `input` leaves out the cached, `output` the reasoning."""

    tokens: float | None
    by_tariff: dict[str, float] | None
    tool_calls: float
    model_cost: float | None
    tool_cost: float | None
    cost: float | None


class Activity(Record, frozen=True, kw_only=True):
    """How an arm's turns went, counted over all repeats."""

    turns: int
    invalid: int  # unreadable, failed or timed out
    retries: int
    over_limit: int  # answers whose weights broke the portfolio's limits
    unanswered: int  # events on which the arm had no answer
    unjudged: int  # events on which the vote stood, as the judge did not fit the budget
    revisions: float  # rounds after the first answers, on average
    planned_revisions: int
    over_budget: float  # the share of events that ran over the token budget
    latency_seconds: float
    longest_seconds: float
    missed_deadlines: float | None  # a share of events


class Facts(Record, frozen=True, kw_only=True):
    """The audit of an arm's statements. Counts are over all repeats, and the rest is from the first."""

    verified: int
    unverified: int
    wrong: int
    new_evidence: int  # after the first answers
    moved: int
    moved_without_evidence: int
    moved_unchecked: int
    corrected: int | None
    damaged: int | None
    flag_counts: dict[str, int]
    any_correct_at_start: float | None
    agreement: float | None
    rho: float | None
    n_eff: float | None

    @property
    def flags(self) -> int:
        return sum(self.flag_counts.values())


class Portfolio(Record, frozen=True, kw_only=True):
    """An arm's trading. Risk is measured after all costs, or before the bill if that is unknown."""

    gross: float
    trading_costs: float
    net: float | None
    gross_return: float
    net_return: float | None
    turnover: float  # all that was bought and sold, as a multiple of equity
    volatility: float | None  # a year
    sharpe: float | None
    drawdown: float
    exposure: float
    cash_share: float
    equity: list[float]  # on the period's `equity_days`


class ArmResult(Record, frozen=True, kw_only=True):
    """One arm at one budget: its facts, its forecasts and its portfolio, each judged apart."""

    budget: int | None
    facts: Facts | None
    forecast_score: float | None  # in the experiment's `measure`
    portfolio: Portfolio | None
    bill: ArmBill
    activity: Activity | None


class ArmDifference(Record, frozen=True, kw_only=True):
    """`arm` minus `against`, at one budget or averaged over the budgets."""

    arm: str
    against: str
    budget: int | None
    finding: Finding  # before the bill, in the portfolio if there is one, and else in the forecasts
    p: float | None
    p_adjusted: float | None
    forecast_gain: float | None  # above 0 is better, whatever the measure
    forecast_gain_ci: Interval | None
    differing_events: int | None  # on which the two arms answered differently
    tokens: float | None
    compute_and_tools: float | None
    capital: float | None = None
    gross: float | None = None
    trading_costs: float | None = None
    net: float | None = None
    net_bps: float | None = None
    net_bps_ci: Interval | None = None
    before_bill_bps: float | None = None
    before_bill_bps_ci: Interval | None = None
    break_even_capital: float | None = None
    break_even_capital_ci: tuple[float, float | None] | None = None  # no upper end if there may be no gain


class Conclusion(Record, frozen=True, kw_only=True):
    """What one budget, or their average, showed about debate, and which components earned a gain."""

    budget: int | None
    verdict: Verdict
    earned: tuple[Component, ...]
    headline: str
    details: tuple[str, ...]


class Period(Record, frozen=True, kw_only=True):
    """The results of one set of events."""

    summary: str
    period: str  # all, development or held_out
    answered_events: int
    scored_events: int
    blocks: int
    primary: Conclusion  # averaged over the budgets at which debate ran; the advice rests on it
    primary_contrasts: tuple[ArmDifference, ...]  # debate against each rival, averaged likewise
    keep_budget: int | None  # if the advice is to keep the debate, and there are budgets
    comparisons: int  # the secondary tests, which share 5% of false alarms
    conclusions: tuple[Conclusion, ...]
    contrasts: tuple[ArmDifference, ...]
    arms: dict[str, tuple[ArmResult, ...]]  # one for each budget
    equity_days: tuple[str, ...]


class Checks(Record, frozen=True, kw_only=True):
    """Counts of turns, by what their traces showed."""

    turns: int = 0
    traced: int = 0
    alone: int = 0  # first answers and self-reviews
    alone_but_read_a_peer: int = 0
    with_peers: int = 0
    with_peers_and_read_one: int = 0
    dated: int = 0
    saw_a_late_document: int = 0
    fetched_without_retrieval: int = 0

    @property
    def with_peers_but_read_none(self) -> int:
        return self.with_peers - self.with_peers_and_read_one


class Experiment(Period, frozen=True, kw_only=True):
    """The period that decides, and what holds for the whole study."""

    format: int = EXPERIMENT_FORMAT
    advice: Advice
    name: str
    identity: Identity
    simulated: bool
    measure: Measure
    currency: str | None  # None: that of the study's own prices
    repeats: int
    declared_hash: str  # of all that was declared beforehand, as in the manifest
    plan_changed: bool
    warnings: tuple[Notice, ...]
    checks: Checks
    spend: dict[str, float | None]  # what the study itself used, with each shared turn once
    development: Period | None
    has_numbers: bool = True  # whether an answer may be a number; only for the views, so not in the JSON

    def to_dict(self) -> dict[str, Any]:
        """Return what report.json holds."""
        content: dict[str, Any] = msgspec.json.decode(report_json(self, self.warnings))
        del content["has_numbers"]
        return {"format": self.format, "advice": self.advice} | content
