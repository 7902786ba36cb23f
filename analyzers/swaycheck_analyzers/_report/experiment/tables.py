"""The tables of an experiment, shared by the terminal and the page. `at` is the index of a budget."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._designs.debate.result import (
    Activity,
    ArmBill,
    ArmDifference,
    ArmResult,
    Experiment,
    Facts,
    Period,
    Portfolio,
)
from swaycheck_analyzers._report.table import Column, ReportTable, Row, Strip, TableCell, Tone
from swaycheck_analyzers._report.text import UNKNOWN, interval, number, percent

T = TypeVar("T")
ARMS = {
    "single": "Single",
    "ensemble": "Ensemble",
    "self_review": "Self-review",
    "no_contact": "No contact",
    "debate": "Debate",
    "judge_initial": "Judge, first answers",
    "judge_debate": "Judge, after debate",
    "debate_stopping": "Debate, stopping rule",
    "self_review_retrieval": "Self-review, retrieval",
    "debate_retrieval": "Debate, retrieval",
    "equal_weight": "Equal weight",
}
MEASURES = {
    "accuracy": "Accuracy",
    "brier": "Brier score",
    "squared_error": "Squared error",
    "pair_accuracy": "Pair accuracy",
}
ADVICE: dict[str, tuple[str, Tone]] = {
    "keep": ("Keep the debate", "good"),
    "drop": ("Drop the debate", "bad"),
    "inconclusive": ("Inconclusive", "unsure"),
}
VERDICTS: dict[str, tuple[str, Tone]] = {
    "pays": ("Debate pays", "good"),
    "helps": ("Debate helps", "good"),
    "costs_more_than_it_gains": ("Costs more than it gains", "bad"),
    "hurts": ("Debate hurts", "bad"),
    "unattributed": ("A gain, of unknown cause", "unsure"),
    "none_shown": ("No gain shown", "neutral"),
    "not_run": ("Debate did not run", "neutral"),
    "not_enough_data": ("Not enough data", "unsure"),
    "compromised": ("Compromised", "bad"),
}
_FINDINGS: dict[str, tuple[str, Tone]] = {
    "better": ("Better", "good"),
    "worse": ("Worse", "bad"),
    "not_shown": ("Not shown", "neutral"),
    "identical": ("Identical", "neutral"),
    "not_run": ("Not run", "neutral"),
    "not_enough_data": ("Too little data", "unsure"),
}
_QUESTIONS = {
    ("debate", "ensemble"): "Debate as a whole",
    ("debate", "self_review"): "Communication",
    ("debate", "no_contact"): "Communication",
    ("ensemble", "single"): "More agents",
    ("self_review", "ensemble"): "More compute",
    ("judge_initial", "ensemble"): "The judge",
    ("judge_debate", "judge_initial"): "Debate, with a judge",
    ("debate_stopping", "debate"): "The stopping rule",
    ("self_review_retrieval", "self_review"): "Retrieval",
    ("debate_retrieval", "self_review_retrieval"): "Communication, with retrieval",
    ("debate", "equal_weight"): "Debate, against no model",
}
_PERIODS = {"all": "", "development": "Development period: ", "held_out": "Held-out period: "}
_TARIFFS = {
    "input": "Input",
    "cache_read": "Cache read",
    "cache_write": "Cache write",
    "output": "Output",
    "reasoning": "Reasoning",
}


class Gain(NamedTuple):
    """A contrast in the unit that its conclusion rests on."""

    contrast: ArmDifference
    question: str
    value: float | None
    bounds: tuple[float, float] | None
    digits: int

    @property
    def text(self) -> tuple[str, str]:
        """Return the estimate and its interval."""
        return number(self.value, self.digits, signed=True), interval(self.bounds, self.digits, signed=True)


def budget_name(budget: int | None) -> str:
    """Return a budget in words, such as `3,000 tokens an event`."""
    return "No token cap" if budget is None else f"{budget:,} tokens an event"


def finding_and_qualifiers(result: Experiment) -> tuple[str, str]:
    """Return the sentence on what debate did, and those that follow it."""
    finding, stop, rest = result.summary.partition(". ")
    budget = f"Use the budget of {budget_name(result.keep_budget)}. " if result.keep_budget else ""
    return finding + stop.strip(), (budget + rest).strip()


def summary_of(result: Experiment) -> str:
    """Return the sentences that follow the advice, with the budget to keep."""
    return " ".join(filter(None, finding_and_qualifiers(result)))


def shown_budget(period: Period) -> int:
    """Return the index of the budget to keep, or else of the largest."""
    budgets = [one.budget for one in period.conclusions]
    return budgets.index(period.keep_budget or budgets[-1])


def scope_of(result: Experiment, period: Period) -> str:
    """Return the sentences that say which events, tests and dates the figures rest on."""
    if not period.scored_events:
        return (
            f"{_PERIODS[period.period]}{counted(period.answered_events, 'event')} answered, and none scored."
        )
    repeats = f", each asked {result.repeats:,} times," if result.repeats > 1 else ""
    scope = (
        f"{_PERIODS[period.period]}{counted(period.scored_events, 'event')}{repeats} "
        f"in {counted(period.blocks, 'block')}."
    )
    if any(one.p is not None for one in period.contrasts):
        averaged = ", averaged over the budgets" if len(period.conclusions) > 1 else ""
        scope += f" The advice rests on debate against each alternative{averaged}, with 95% intervals."
        if period.comparisons > 1:
            scope += f" The {period.comparisons} secondary tests share 5% of false alarms."
    if days := period.equity_days:
        scope += f" Returns are totals from {days[0]} to {days[-1]}, in this simulator."
        scope += " They are no claim about markets."
    return scope


def _in_money(amounts: Sequence[float | None]) -> Callable[[float | None], str]:
    """Return a formatter for a column's amounts: to the cent, or finer if a cent would hide them."""
    digits = 4 if 0 < max(filter(None, amounts), default=0) < 0.1 else 2
    return lambda amount: "unknown" if amount is None else number(amount, digits)


def gain_unit(result: Experiment, period: Period) -> str:
    """Return the unit of what `gains` returns."""
    if period.equity_days:
        return "bps before the bill"
    units = {"brier": "Brier score saved", "squared_error": "squared error saved"}
    return units.get(result.measure, "points of accuracy")


def gains(
    result: Experiment, period: Period, budget: int | None, *, of_forecasts: bool = False
) -> list[Gain]:
    """Return one budget's contrasts: in the portfolio if there is one, unless `of_forecasts`."""
    contrasts = [one for one in period.contrasts if one.budget == budget]
    # An arm that did not run is the ensemble under another name, and its figures would mislead.
    return [
        one._replace(value=None, bounds=None) if one.contrast.finding == "not_run" else one
        for one in _gains(result, period, contrasts, of_forecasts=of_forecasts)
    ]


def _gains(
    result: Experiment, period: Period, contrasts: list[ArmDifference], *, of_forecasts: bool
) -> list[Gain]:
    if period.equity_days and not of_forecasts:
        return [
            Gain(c, _question(c), c.before_bill_bps, c.before_bill_bps_ci, 0 if _large(period) else 2)
            for c in contrasts
        ]
    scale = 100 if "accuracy" in result.measure else 1
    digits = 1 if scale == 100 else _digits([one.forecast_gain for one in contrasts])
    return [
        Gain(one, _question(one), scale * one.forecast_gain, ci and (scale * ci[0], scale * ci[1]), digits)
        for one in contrasts
        if one.forecast_gain is not None
        for ci in [one.forecast_gain_ci]
    ]


def gain_summary(result: Experiment, budget: int | None) -> ReportTable:
    """Return each contrast's finding, gain and interval, in a table that fits a terminal."""
    columns = [Column("Component", "text"), Column("Finding", "text")]
    columns += [Column(f"Gain, {gain_unit(result, result)}"), Column("Interval")]
    rows = [Row([one.question, _finding(one.contrast), *one.text]) for one in gains(result, result, budget)]
    return ReportTable("Gains", columns, rows)


def gain_table(result: Experiment, at: int, *, of_forecasts: bool = False) -> ReportTable:
    """Return each contrast with its plot and its cost. Findings are left out where they decide nothing."""
    found = gains(result, result, result.conclusions[at].budget, of_forecasts=of_forecasts)
    with_findings = not of_forecasts and result.conclusions[at].verdict != "compromised"
    ends = [0, *(end for gain in found for end in (gain.value or 0, *(gain.bounds or ())))]
    axis = (min(ends), max(ends)) if any(ends) else (-1, 1)
    forecast_unit = "points" if "accuracy" in result.measure else "lower error"

    def strip(gain: Gain) -> Strip:
        tone = _FINDINGS[gain.contrast.finding][1] if with_findings else "neutral"
        return Strip(gain.value, gain.bounds, axis, tone=tone)

    columns: dict[Column, Callable[[Gain], str | TableCell | Strip]] = {
        Column("Component", "text"): lambda one: TableCell(
            one.question, f"{ARMS[one.contrast.arm]} − {ARMS[one.contrast.against]}"
        )
    }
    if with_findings:
        columns[Column("Finding", "text")] = lambda one: _finding(one.contrast)
    columns[Column("Plot", "plot")] = strip
    unit = forecast_unit if of_forecasts else gain_unit(result, result)
    columns[Column(f"Gain, {unit}")] = lambda one: TableCell(one.text[0], one.text[1] if one.bounds else "")
    if not of_forecasts and result.equity_days:
        columns[Column("Net, bps")] = lambda one: _net(result, one)
    elif not of_forecasts:
        columns[Column("Extra tokens")] = lambda one: number(one.contrast.tokens, 0, signed=True)
    return ReportTable(
        "Gains", list(columns), [Row([cell(one) for cell in columns.values()]) for one in found]
    )


def _finding(contrast: ArmDifference) -> TableCell:
    word, tone = _FINDINGS[contrast.finding]
    return TableCell(word, tone=tone)


def _net(period: Period, gain: Gain) -> str | TableCell:
    contrast, digits = gain.contrast, 0 if _large(period) else 2
    if contrast.net is None:
        return "unknown"
    if contrast.finding == "not_run":
        return UNKNOWN
    bounds = interval(contrast.net_bps_ci, digits, signed=True) if gain.bounds and contrast.net_bps_ci else ""
    return TableCell(number(contrast.net_bps, digits, signed=True), bounds)


def gross_to_net(period: Period) -> ReportTable:
    """Return the debate's gain over each rival in money, before and after each cost."""
    headings = (
        "Budget",
        "Gross",
        "Less trading costs",
        "Less compute and tools",
        "Net",
        "Break-even capital",
    )
    rows = []
    for one in period.contrasts:
        if one.arm == "debate":
            amounts = (one.gross, one.trading_costs, one.compute_and_tools, one.net)
            capital = one.break_even_capital if one.finding == "better" else None
            cells = [ARMS[one.against], number(one.budget, 0)]
            cells += ["unknown" if amount is None else number(amount) for amount in amounts]
            rows.append(Row([*cells, number(capital, 0 if (capital or 0) >= 100 else 2)]))
    return ReportTable("From gross to net", [Column("Debate against", "text"), *map(Column, headings)], rows)


def overview(result: Experiment, period: Period, at: int, *, portfolio: bool = True) -> ReportTable:
    """Return each arm's forecast score and cost, with its main `portfolio` figures if asked."""
    digits = _digits([arms[at].forecast_score for arms in period.arms.values()])
    is_share = "accuracy" in result.measure
    columns: dict[str, Callable[[ArmResult], str]] = {
        MEASURES[result.measure]: lambda one: (
            _share(one.forecast_score) if is_share else number(one.forecast_score, digits)
        ),
    }
    if portfolio:
        columns["Net return"] = lambda one: _share(one.portfolio.net_return if one.portfolio else None, 2)
        columns["Drawdown"] = lambda one: _share(one.portfolio.drawdown if one.portfolio else None)
        columns["Cash"] = lambda one: percent(one.portfolio.cash_share if one.portfolio else None)
    columns["Tokens"] = lambda one: number(one.bill.tokens, 0)
    money = _in_money([arms[at].bill.cost for arms in period.arms.values()])
    columns[f"Bill, {result.currency}" if result.currency else "Bill"] = lambda one: money(one.bill.cost)
    name = "Results" if portfolio else "Forecasts"
    return _by_arm(name, period, at, lambda arm: arm if portfolio or arm.activity else None, columns)


def facts(period: Period, at: int) -> ReportTable:
    """Return each arm's counts of claims, moves and flags."""
    columns: dict[str, Callable[[Facts], str]] = {
        "Verified claims": lambda one: f"{one.verified:,}",
        "Unverified": lambda one: f"{one.unverified:,}",
        "Wrong": lambda one: f"{one.wrong:,}",
        "New after round 0": lambda one: f"{one.new_evidence:,}",
        "Changed answers": lambda one: f"{one.moved:,}",
        "With no new fact": lambda one: f"{one.moved_without_evidence:,}",
        "For reasons unknown": lambda one: f"{one.moved_unchecked:,}",
        "Corrected": lambda one: number(one.corrected, 0),
        "Damaged": lambda one: number(one.damaged, 0),
        "Correlation of errors (ρ)": lambda one: number(one.rho),
        "Flags": lambda one: f"{one.flags:,}",
    }
    return _by_arm("Facts", period, at, lambda arm: arm.facts, columns)


def portfolios(period: Period, at: int) -> ReportTable:
    """Return each arm's returns, risk, exposure and cash."""
    columns: dict[str, Callable[[Portfolio], str]] = {
        "Gross return": lambda one: _share(one.gross_return, 2),
        "Trading costs": lambda one: number(one.trading_costs),
        "Net return": lambda one: _share(one.net_return, 2),
        "Turnover": lambda one: f"{one.turnover:,.1f}×",
        "Volatility": lambda one: _share(one.volatility),
        "Sharpe": lambda one: number(one.sharpe),
        "Drawdown": lambda one: _share(one.drawdown),
        "Exposure": lambda one: percent(one.exposure),
        "Cash": lambda one: percent(one.cash_share),
    }
    return _by_arm("Portfolio", period, at, lambda arm: arm.portfolio, columns)


def bills(period: Period, at: int) -> ReportTable:
    """Return each arm's tokens by tariff, and their cost."""

    def tokens(tariff: str) -> Callable[[ArmBill], str]:
        return lambda one: number((one.by_tariff or {}).get(tariff) or None, 0)

    columns = {name: tokens(tariff) for tariff, name in _TARIFFS.items()}
    columns["Tool calls"] = lambda one: number(one.tool_calls or None, 0)
    money = _in_money([arms[at].bill.model_cost for arms in period.arms.values()])
    columns["Cost of models"] = lambda one: money(one.model_cost)
    columns["Cost of tools"] = lambda one: money(one.tool_cost) if one.tool_calls else UNKNOWN
    return _by_arm("Bill", period, at, lambda arm: arm.bill if arm.activity else None, columns)


def activity(period: Period, at: int) -> ReportTable:
    """Return each arm's rounds, latency and failed turns."""
    columns: dict[str, Callable[[Activity], str]] = {
        "Rounds": lambda one: (
            f"{one.revisions:.3g} of {one.planned_revisions}" if one.planned_revisions else UNKNOWN
        ),
        "Turns": lambda one: f"{one.turns:,}",
        "Invalid": lambda one: f"{one.invalid:,}",
        "Retries": lambda one: f"{one.retries:,}",
        "No answer": lambda one: number(one.unanswered or None, 0),
        "No ruling": lambda one: number(one.unjudged or None, 0),
        "Over budget": lambda one: percent(one.over_budget or None),
        "Latency, s": lambda one: number(one.latency_seconds),
        "Missed deadlines": lambda one: percent(one.missed_deadlines),
    }
    return _by_arm("Rounds and latency", period, at, lambda arm: arm.activity, columns)


def _by_arm(
    name: str,
    period: Period,
    at: int,
    part: Callable[[ArmResult], T | None],
    columns: dict[str, Callable[[T], str]],
) -> ReportTable:
    """Return a row for each arm that has this `part`, without the columns that have nothing to show."""
    parts = {arm: one for arm, budgets in period.arms.items() if (one := part(budgets[at])) is not None}
    shown = {
        heading: cell
        for heading, cell in columns.items()
        if any(cell(one) != UNKNOWN for one in parts.values())
    }
    rows = [
        Row([ARMS[arm], *(cell(one) for cell in shown.values())], "strong" if arm == "debate" else "plain")
        for arm, one in parts.items()
    ]
    return ReportTable(f"{name} by arm", [Column("Arm", "text"), *map(Column, shown)], rows)


def _question(contrast: ArmDifference) -> str:
    return _QUESTIONS[contrast.arm, contrast.against]


def _large(period: Period) -> bool:
    return abs(period.contrasts[0].before_bill_bps or 0) >= 100


def _share(value: float | None, digits: int = 1) -> str:
    return UNKNOWN if value is None else f"{value:z,.{digits}%}"


def _digits(values: Sequence[float | None]) -> int:
    """Return the number of decimals that shows three figures of the largest value."""
    largest = max((abs(value) for value in values if value), default=1)
    return min(max(2 - math.floor(math.log10(largest)), 0), 12)
