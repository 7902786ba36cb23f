"""What qualifies a result, beyond what the traces and the bill show."""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from swaycheck_analyzers._base.notices import Code, Notice
from swaycheck_analyzers._base.phrases import counted, listed, some
from swaycheck_analyzers._designs.debate.arms import CHAIN_OF, EQUAL_WEIGHT, JUDGED, STOPPING
from swaycheck_analyzers._designs.debate.asking.turns import FIRST, Turn
from swaycheck_analyzers._designs.debate.config import JUDGE
from swaycheck_analyzers._designs.debate.inputs.clock import DAY_SECONDS
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.manifest import DebateManifest
from swaycheck_analyzers._designs.debate.result import Activity, ArmDifference, Period, Portfolio
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._stats.layout import Floats

MANY_INVALID: Code = "many_invalid"
EXPOSURE_DIFFERS: Code = "exposure_differs"
HELD_OUT_SEALED: Code = "held_out_sealed"
TRAINING_LEAK: Code = "training_leak"
_RUN_ANEW = "Hold it fixed, and run the study into a new --out folder."
_TOLERATED_SHARE = 0.1
_TOLERATED_INVESTED_GAP = 0.1  # of equity


def caveats(
    study: DebateStudy, period: Period, manifest: DebateManifest, turns: Sequence[Turn] = ()
) -> Iterator[Notice]:
    """Yield the warnings about the period that decides."""
    yield from _on_activity(study, period, turns)
    yield from _on_exposure(study, period)
    config = study.config
    if 0 < period.scored_events < period.answered_events:
        lacking = f"prices after {study.market.days[-1]}" if study.market else "their outcomes"
        waiting = period.answered_events - period.scored_events
        yield Notice(
            "pending_events",
            f"{waiting:,} of {period.answered_events:,} events cannot be scored yet, and are in neither "
            f"gains nor bills. Add {lacking}, and repeat the command.",
        )
    if period.period == "development":
        yield Notice(
            HELD_OUT_SEALED,
            f"Events from {config.held_out_from} on were not run. Once the plan is final, add --held-out.",
        )
    if purged := len(study.events) - sum(map(len, study.periods(held_out=True).values())):
        yield Notice(
            "purged_events",
            f"{purged:,} of the events are in neither period, as their horizon reaches into the held-out "
            "one.",
        )
    if config.isolation == "none" and any(one.function for one in config.speakers.values()):
        yield Notice(
            "isolation",
            'With isolation = "none", an agent can remember other arms and later events. Only what reaches a '
            "prompt word for word is detected.",
        )
    if len(endpoints := manifest.endpoints) > 1:
        message = f"OPENAI_BASE_URL changed during the study: {some(endpoints)}. {_RUN_ANEW}"
        yield Notice("environment_changed", message)
    for name, hashes in manifest.file_hashes.items():
        if len(hashes) > 1:
            message = f"The {name.replace('_', ' ')} changed during the study. {_RUN_ANEW}"
            yield Notice("environment_changed", message)


def training_caveats(
    study: DebateStudy, events: Sequence[Event], answered_at: Mapping[str, float]
) -> Iterator[Notice]:
    """Yield warnings that a model may remember outcomes, of which part is known before a horizon ends."""
    cutoff, now = study.config.training_cutoff, time.time()
    past = [
        one.time.day
        for one in events
        if one.time and min(one.settles or 0, one.time.latest + DAY_SECONDS) < answered_at.get(one.name, now)
    ]
    if study.config.simulated:
        return
    remedy = "For a clean test, collect answers now and score them when the outcomes arrive."
    if cutoff is None:
        if past:
            yield Notice(
                TRAINING_LEAK,
                "The events lie in the past, so a model may know their outcomes. Add "
                "the last day of its training data to the study, as in training_cutoff = 2024-06-30, and "
                f"repeat the command: no agent is called again. {remedy}",
            )
    elif early := sum(day <= cutoff for day in past) + sum(one.time is None for one in events):
        yield Notice(
            TRAINING_LEAK,
            f"{early:,} of {len(events):,} events are not dated after the training cut-off ({cutoff}), so a "
            f"model may know their outcomes, and they can give no advice. Use later events only. {remedy}",
        )


def _on_exposure(study: DebateStudy, period: Period) -> Iterator[Notice]:
    """Warn if the arms were not equally invested: in a rising market the bolder one wins with no skill."""
    compared = [(one, study.budgets.index(one.budget)) for one in period.contrasts]
    compared += product(period.primary_contrasts, range(len(study.budgets)))
    for one, at in compared:
        if one.against == EQUAL_WEIGHT or one.finding not in {"better", "worse"}:
            continue
        ours, theirs = (period.arms[name][at].portfolio for name in (one.arm, one.against))
        if ours and theirs and _may_be_exposure(one, ours, theirs, _returns(study, period)):
            yield Notice(
                EXPOSURE_DIFFERS,
                f"On average {one.arm} was {1 - ours.cash_share:.0%} invested and {one.against} "
                f"{1 - theirs.cash_share:.0%}, so the gap between them may be the market's drift and not "
                "better choices. Compare their forecasts and Sharpe ratios.",
            )
            return


def _returns(study: DebateStudy, period: Period) -> Floats:
    """Return the assets' returns, by tick of the period and by asset."""
    assert study.market is not None
    first, last = period.equity_days[0], period.equity_days[-1]
    prices = study.market.prices[[first <= day.isoformat() <= last for day in study.market.days]]
    return prices[1:] / prices[:-1] - 1


def _may_be_exposure(contrast: ArmDifference, ours: Portfolio, theirs: Portfolio, returns: Floats) -> bool:
    """Return whether exposure alone, with no skill, could earn the near end of the gain's interval.

    The extra share is held throughout in whichever asset best explains the gain, or in the rival's own bets.
    """
    extra, invested = theirs.cash_share - ours.cash_share, 1 - theirs.cash_share
    if abs(extra) <= _TOLERATED_INVESTED_GAP or not (contrast.before_bill_bps_ci and contrast.capital):
        return False
    growth = 1 + (theirs.gross - theirs.trading_costs) / contrast.capital
    with np.errstate(all="ignore"):  # a ruined rival gives NaN, which rules nothing out
        factors = [
            *np.prod(1 + extra * returns, axis=0),
            np.power(growth, extra / invested if invested else 0),
        ]
        unskilled = 10_000 * growth * (np.array(factors) - 1)
    low, high = contrast.before_bill_bps_ci
    return not (low > unskilled.max() if contrast.finding == "better" else high < unskilled.min())


def _on_activity(study: DebateStudy, period: Period, turns: Sequence[Turn]) -> Iterator[Notice]:
    # At the largest budget, where every planned round has its best chance.
    last: dict[str, Activity] = {
        name: one for name, arms in period.arms.items() if (one := arms[-1].activity)
    }
    if troubled := [name for name, one in last.items() if _has_many_invalid(one, last.get("ensemble"))]:
        name, *others = troubled
        one = last[name]
        also = f", as were many in {listed(others)}" if others else ""
        yield Notice(
            MANY_INVALID,
            f"In {name}, {one.invalid:,} of {one.turns:,} answers were unreadable, failed or timed "
            f"out{also}. They are billed, and handled by the rule `invalid`.{_first_invalid(turns, name)}",
        )
    if short := [
        name for name, one in last.items() if one.revisions < one.planned_revisions and name != STOPPING
    ]:
        counts = ", ".join(f"{name} {last[name].revisions:.2f}" for name in short)
        yield Notice(
            "rounds_not_as_planned",
            f"Even the largest budget cut the planned rounds ({study.config.rounds}) short. On average: "
            f"{counts}.",
        )
    for arm in period.arms.get("ensemble", ()):
        if arm.activity and arm.activity.over_budget:
            yield Notice(
                "over_budget",
                f"On {arm.activity.over_budget:.0%} of events the first answers alone used more than the "
                f"budget of {arm.budget:,} tokens. They are used all the same.",
            )
    for name in sorted(JUDGED & period.arms.keys()):
        for arm in period.arms[name]:
            if arm.budget and arm.activity and arm.activity.unjudged:
                yield Notice(
                    "over_budget",
                    f"At {arm.budget:,} tokens, {name} has no ruling on "
                    f"{counted(arm.activity.unjudged, 'event')}, and the vote stands in for it.",
                )
    if over := max(one.over_limit for one in last.values()):
        rules = study.config.portfolio
        handled = "invalid" if rules and rules.over_limit == "invalid" else "clipped"
        yield Notice(
            "over_limit", f"Up to {over:,} of an arm's answers were over the limits, and are {handled}."
        )


def _has_many_invalid(arm: Activity, first: Activity | None) -> bool:
    own_turns, own_invalid = (arm.turns - first.turns, arm.invalid - first.invalid) if first else (0, 0)
    return arm.invalid > _TOLERATED_SHARE * arm.turns or own_invalid > _TOLERATED_SHARE * own_turns > 0


def _first_invalid(turns: Sequence[Turn], arm: str) -> str:
    chains = {FIRST, CHAIN_OF[arm]} | ({JUDGE} if arm in JUDGED else set())
    turn = next((one for one in turns if one.answer is None and one.request.chain in chains), None)
    return f" For example, {what_went_wrong(turn)}." if turn else ""


def what_went_wrong(turn: Turn) -> str:
    """Return a clause about an invalid turn."""
    what = f"failed with {turn.reply.error}" if turn.reply.failed else f"returned {turn.reply.result!r}"
    return f"{turn.request.agent} on {turn.request.event.name} {what[:200].rstrip('.')}"
