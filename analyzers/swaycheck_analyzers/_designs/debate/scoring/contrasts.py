"""Compares each arm with the arm that lacks just one of its components.

The primary claim is that debate, averaged over the budgets, beats every rival. All its tests must succeed,
so they need no correction for their number (an intersection-union test; Berger, 1982).
"""

from collections.abc import Callable, Mapping, Sequence
from statistics import mean
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Position
from swaycheck_analyzers._designs.debate.arms import EQUAL_WEIGHT, STOPPING
from swaycheck_analyzers._designs.debate.result import RIVALS, ArmDifference, ArmResult, Finding
from swaycheck_analyzers._designs.debate.scoring.forecasts import LOSSES, MEASURES
from swaycheck_analyzers._designs.debate.scoring.portfolio import Book, EquityPath
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._stats.blocks import Blocks
from swaycheck_analyzers._stats.gain import ALPHA, FEWEST_BLOCKS, PairedEstimate, test_gain
from swaycheck_analyzers._stats.layout import Floats

_PAIRS = (
    *(("debate", rival) for rival in RIVALS),
    ("ensemble", "single"),
    ("self_review", "ensemble"),
    ("judge_initial", "ensemble"),
    ("judge_debate", "judge_initial"),
    (STOPPING, "debate"),
    ("self_review_retrieval", "self_review"),
    ("debate_retrieval", "self_review_retrieval"),
    ("debate", EQUAL_WEIGHT),
)
_BPS = 10_000
_ROUNDING = 1e-11  # relative; the mean of three equal answers need not be quite that answer


class Scored(NamedTuple):
    """An arm's results, with the detail that pairing needs."""

    arm: ArmResult
    forecasts: Floats | None  # by event
    paths: Sequence[EquityPath]  # by repeat
    answers: Sequence[Position | None] = ()  # by event, then by repeat
    ran: bool = True


Pairs = Sequence[tuple[Scored, Scored]]  # an arm and the one it is set against, at each of some budgets


class Contrasts(NamedTuple):
    """The primary contrasts, those at each budget, and the number of secondary tests."""

    primary: list[ArmDifference]
    by_budget: list[ArmDifference]
    tests: int


class Comparer:
    """Compares the arms of one period."""

    def __init__(
        self,
        study: DebateStudy,
        scored: Mapping[tuple[str, int | None], Scored],
        blocks: Blocks,
        book: Book | None,
    ) -> None:
        self._study, self._scored, self._blocks, self._book = study, scored, blocks, book

    def contrasts(self) -> Contrasts:
        """Return every contrast that the arms allow. All but the primary ones share 5% (Bonferroni)."""
        scored, budgets = self._scored, self._study.budgets
        pairs = [pair for pair in _PAIRS if all((arm, budgets[0]) in scored for arm in pair)]
        ran = [budget for budget in budgets if scored["debate", budget].ran] or budgets[-1:]
        rivals = [("debate", rival) for rival in RIVALS if ("debate", rival) in pairs]
        primary = [self._contrast(*pair, ran, tests=1) for pair in rivals]
        # Contrasts with the very same differences, as at two budgets that neither arm reaches, are one test.
        keys = {
            (pair, budget): gains.tobytes()
            for budget in budgets
            for pair in pairs
            if (gains := self._gains([(scored[pair[0], budget], scored[pair[1], budget])])).any()
        }
        distinct = len({tuple(keys.get((pair, budget)) for pair in rivals) for budget in ran})
        # Once the average gains, some budget does, which leaves one fewer to be wrong about (Shaffer, 1986).
        follows = rivals if distinct == 1 or all(one.finding == "better" for one in primary) else []
        tests = len({key for (pair, _), key in keys.items() if pair not in follows})
        by_budget = [
            self._contrast(*pair, [budget], tests=max(distinct - 1 if pair in follows else tests, 1))
            for budget in budgets
            for pair in pairs
        ]
        return Contrasts([replace(one, budget=None) for one in primary], by_budget, tests)

    def debate_gains(self, budget: int | None, over: int | None) -> bool:
        """Return whether debate is shown to forecast better at `budget` than at the budget `over`."""
        gains = self._forecast_gains([(self._scored["debate", budget], self._scored["debate", over])])
        return _finding(self._estimate(gains, ALPHA), self._blocks, ran=True) == "better"

    def _contrast(
        self, arm: str, against: str, budgets: Sequence[int | None], *, tests: int
    ) -> ArmDifference:
        config, book = self._study.config, self._book
        pairs = [(self._scored[arm, budget], self._scored[against, budget]) for budget in budgets]
        gain = improvement = self._estimate(self._forecast_gains(pairs), ALPHA / tests)
        if book:
            gain = test_gain(self._gains(pairs), self._blocks[book.events_by_tick()], ALPHA / tests)
        bounds, p = improvement and improvement.bounds, gain.p if gain else None
        if bounds and config.answers != "number":  # every other score lies between 0 and 1
            bounds = (max(bounds[0], -1.0), min(bounds[1], 1.0))
        contrast = ArmDifference(
            arm=arm,
            against=against,
            budget=budgets[0],
            finding=_finding(gain, self._blocks, ran=pairs[0][0].ran),
            p=p,
            p_adjusted=None if p is None else min(p * tests, 1.0),
            forecast_gain=improvement.total if improvement else None,
            forecast_gain_ci=bounds or None,
            differing_events=_differing(pairs, config.repeats),
            tokens=_gap(pairs, lambda one: one.bill.tokens),
            compute_and_tools=_gap(pairs, lambda one: one.bill.cost),
            capital=config.portfolio.capital if config.portfolio else None,
        )
        return _with_money(contrast, pairs, gain)

    def _gains(self, pairs: Pairs) -> Floats:
        """Return the gains that decide: in money by tick if there is a portfolio, and else in forecasts."""
        book, rules = self._book, self._study.config.portfolio
        if not (book and rules):
            return np.nan_to_num(self._forecast_gains(pairs))
        paths = (both for ours, theirs in pairs for both in zip(ours.paths, theirs.paths, strict=True))
        gains = np.mean([book.gains(*both) for both in paths], axis=0)
        return np.where(np.abs(gains) > _ROUNDING * rules.capital, gains, 0)

    def _forecast_gains(self, pairs: Pairs) -> Floats:
        """Return each event's gain in score, or NaN where it has none."""
        unknown = np.full(len(self._blocks), np.nan)
        first, second = (
            np.mean([unknown if one.forecasts is None else one.forecasts for one in side], axis=0)
            for side in zip(*pairs, strict=True)
        )
        sign = -1 if MEASURES[self._study.config.answers] in LOSSES else 1
        return np.where(np.abs(first - second) <= _ROUNDING * np.abs(first), 0, sign * (first - second))

    def _estimate(self, gains: Floats, alpha: float) -> PairedEstimate | None:
        known = ~np.isnan(gains)
        return test_gain(gains[known] / known.sum(), self._blocks[known], alpha) if known.any() else None


def _finding(gain: PairedEstimate | None, blocks: Blocks, *, ran: bool) -> Finding:
    if gain is None or len(np.unique(blocks)) < FEWEST_BLOCKS:
        return "not_enough_data"
    if not ran:
        return "not_run"
    if gain.bounds is None:
        return "not_enough_data" if gain.total else "identical"
    return "better" if gain.bounds[0] > 0 else "worse" if gain.bounds[1] < 0 else "not_shown"


def _with_money(contrast: ArmDifference, pairs: Pairs, gain: PairedEstimate | None) -> ArmDifference:
    """Add the gain in money, less trading costs and the bill. Delay is already in the traded prices."""
    capital, bill = contrast.capital, contrast.compute_and_tools
    gross = _gap(pairs, lambda one: one.portfolio.gross if one.portfolio else None)
    trading_costs = _gap(pairs, lambda one: one.portfolio.trading_costs if one.portfolio else None)
    if gross is None or trading_costs is None or not (gain and capital):
        return contrast
    before_bill, bounds = gross - trading_costs, gain.bounds
    contrast = replace(
        contrast,
        gross=gross,
        trading_costs=trading_costs,
        before_bill_bps=_BPS * before_bill / capital,
        before_bill_bps_ci=bounds and (_BPS * bounds[0] / capital, _BPS * bounds[1] / capital),
    )
    if bill is None:
        return contrast

    def break_even(amount: float) -> float | None:
        """Return the capital at which a gain, which grows with capital, equals the fixed bill."""
        return capital * bill / amount if bill > 0 and amount > 0 else None

    least = bounds and break_even(bounds[1])
    return replace(
        contrast,
        net=before_bill - bill,
        net_bps=_BPS * (before_bill - bill) / capital,
        net_bps_ci=bounds and (_BPS * (bounds[0] - bill) / capital, _BPS * (bounds[1] - bill) / capital),
        break_even_capital=break_even(gain.total),
        break_even_capital_ci=(least, break_even(bounds[0])) if least and bounds else None,
    )


def _differing(pairs: Pairs, repeats: int) -> int | None:
    if not pairs[0][1].answers:
        return None
    answers = (
        one for ours, theirs in pairs for one in enumerate(zip(ours.answers, theirs.answers, strict=True))
    )
    return len({at // repeats for at, (first, second) in answers if first != second})


def _gap(pairs: Pairs, amount: Callable[[ArmResult], float | None]) -> float | None:
    """Return the mean difference in an amount, or None if any is unknown."""
    amounts = [(amount(ours.arm), amount(theirs.arm)) for ours, theirs in pairs]
    gaps = [first - second for first, second in amounts if first is not None and second is not None]
    return mean(gaps) if len(gaps) == len(pairs) else None
