"""Compares each arm with the arm that lacks just one of its components."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Position
from swaycheck_analyzers._designs.debate.arms import EQUAL_WEIGHT, STOPPING
from swaycheck_analyzers._designs.debate.result import ArmDifference, ArmResult, Finding
from swaycheck_analyzers._designs.debate.scoring.forecasts import LOSSES, MEASURES
from swaycheck_analyzers._designs.debate.scoring.portfolio import Book, EquityPath
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._stats.blocks import Blocks
from swaycheck_analyzers._stats.gain import (
    FEWEST_BLOCKS,
    PairedEstimate,
    test_gains,
)
from swaycheck_analyzers._stats.layout import Floats

_PAIRS = (
    ("debate", "ensemble"),
    ("debate", "self_review"),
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


def contrasts_of(
    study: DebateStudy, scored: Mapping[tuple[str, int | None], Scored], blocks: Blocks, book: Book | None
) -> tuple[list[ArmDifference], int]:
    """Return the contrasts at each budget, and the number of tests that the conclusions rest on."""
    names = [
        (arm, against, budget)
        for budget in study.budgets
        for arm, against in _PAIRS
        if (arm, budget) in scored and (against, budget) in scored
    ]
    pairs = [(scored[arm, budget], scored[against, budget]) for arm, against, budget in names]
    improvements, tests = _forecast_gains(study, pairs, blocks)
    deciding, rules = improvements, study.config.portfolio
    if book and rules:
        gains = [
            np.mean([book.gains(*paths) for paths in zip(ours.paths, theirs.paths, strict=True)], axis=0)
            for ours, theirs in pairs
        ]
        exact = [np.where(np.abs(one) > _ROUNDING * rules.capital, one, 0) for one in gains]
        estimates, tests = test_gains(exact, blocks[book.events_by_tick()])
        deciding = list(estimates)
    contrasts = []
    for (arm, against, budget), (ours, theirs), improvement, gain in zip(
        names, pairs, improvements, deciding, strict=True
    ):
        p = gain.p if gain else None
        contrast = ArmDifference(
            arm=arm,
            against=against,
            budget=budget,
            finding=_finding(gain, blocks, ran=ours.ran),
            p=p,
            p_adjusted=None if p is None else min(p * tests, 1.0),
            forecast_gain=improvement.total if improvement else None,
            forecast_gain_ci=improvement.bounds if improvement else None,
            differing_events=_differing(ours, theirs, study.config.repeats),
            tokens=_minus(ours.arm.bill.tokens, theirs.arm.bill.tokens),
            compute_and_tools=_minus(ours.arm.bill.cost, theirs.arm.bill.cost),
            capital=rules.capital if rules else None,
        )
        contrasts.append(_with_money(contrast, ours.arm, theirs.arm, gain))
    return contrasts, tests


def _forecast_gains(
    study: DebateStudy, pairs: Sequence[tuple[Scored, Scored]], blocks: Blocks
) -> tuple[list[PairedEstimate | None], int]:
    sign = -1 if MEASURES[study.config.answers] in LOSSES else 1
    differences: dict[int, Floats] = {}
    known = np.zeros(len(blocks), dtype=bool)  # the same for every arm
    for index, (ours, theirs) in enumerate(pairs):
        if (
            ours.forecasts is not None
            and theirs.forecasts is not None
            and ours.arm.forecast_score is not None
        ):
            known = ~np.isnan(ours.forecasts)
            first, second = ours.forecasts[known], theirs.forecasts[known]
            differs = np.abs(first - second) > _ROUNDING * np.abs(first)
            differences[index] = np.where(differs, sign * (first - second) / len(first), 0)
    estimates, tests = test_gains(list(differences.values()), blocks[known])
    by_pair = dict(zip(differences, estimates, strict=True))
    return [by_pair.get(index) for index in range(len(pairs))], tests


def _finding(gain: PairedEstimate | None, blocks: Blocks, *, ran: bool) -> Finding:
    if gain is None or len(np.unique(blocks)) < FEWEST_BLOCKS:
        return "not_enough_data"
    if not ran:
        return "not_run"
    if gain.bounds is None:
        return "not_enough_data" if gain.total else "identical"
    return "better" if gain.bounds[0] > 0 else "worse" if gain.bounds[1] < 0 else "not_shown"


def _with_money(
    contrast: ArmDifference, ours: ArmResult, theirs: ArmResult, gain: PairedEstimate | None
) -> ArmDifference:
    """Add the gain in money, less trading costs and the bill. Delay is already in the traded prices."""
    capital, bill = contrast.capital, contrast.compute_and_tools
    if not (ours.portfolio and theirs.portfolio and gain and capital):
        return contrast
    gross = ours.portfolio.gross - theirs.portfolio.gross
    trading_costs = ours.portfolio.trading_costs - theirs.portfolio.trading_costs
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


def _differing(ours: Scored, theirs: Scored, repeats: int) -> int | None:
    if not theirs.answers:
        return None
    pairs = enumerate(zip(ours.answers, theirs.answers, strict=True))
    return len({at // repeats for at, (first, second) in pairs if first != second})


def _minus(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second
