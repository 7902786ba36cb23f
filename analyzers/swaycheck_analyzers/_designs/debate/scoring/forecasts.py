"""How good an arm's answers are as forecasts, whatever is then traded on them."""

from collections.abc import Sequence

import numpy as np

from swaycheck_analyzers._audit.journal import Position
from swaycheck_analyzers._audit.reading.notation import plain_answer
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.result import Measure
from swaycheck_analyzers._designs.debate.scoring.portfolio import slot_of
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._stats.layout import Floats

MEASURES: dict[str, Measure] = {
    "label": "accuracy",
    "probability": "brier",
    "number": "squared_error",
    "weights": "pair_accuracy",
}
LOSSES = frozenset({"brier", "squared_error"})


def scores(study: DebateStudy, events: Sequence[Event], answers: Sequence[Position | None]) -> Floats:
    """Return the score of each answer on its event, or NaN where there is no outcome.

    Having no answer is never a way out: it is a wrong label, a probability of a half, or no preference
    between assets. For a number it is infinite here, and `charge_unanswered` settles it.
    """
    return np.array([_score(study, event, answer) for event, answer in zip(events, answers, strict=True)])


def charge_unanswered(by_arm: Sequence[Floats]) -> list[Floats]:
    """Charge a missing number the largest error of any arm on that event, in any repeat."""
    stacked = np.array(by_arm)  # by arm, event and repeat
    worst = np.where(np.isfinite(stacked), stacked, -1).max(axis=(0, 2), keepdims=True)
    return list(np.where(np.isinf(stacked), np.where(worst < 0, np.nan, worst), stacked))


def _score(study: DebateStudy, event: Event, answer: Position | None) -> float:
    kind, outcome = study.config.answers, event.outcome
    if kind == "weights":
        return _pair_accuracy(study, event, answer if isinstance(answer, dict) else {})
    if outcome is None:
        return np.nan
    if kind == "label":
        return float(answer == outcome or (isinstance(outcome, str) and answer == plain_answer(outcome)))
    assert isinstance(outcome, float)
    if isinstance(answer, float):
        return (answer - outcome) ** 2
    return 0.25 if kind == "probability" else np.inf


def _pair_accuracy(study: DebateStudy, event: Event, weights: dict[str, float]) -> float:
    """Return the share of pairs of assets in which the heavier one did better. A tie counts a half."""
    market = study.market
    assert market is not None
    slot, count = slot_of(event, market, study.config), len(market.assets)
    if count < 2:
        return np.nan
    growth = market.prices[slot.ends] / market.prices[slot.opens]
    held = np.array([weights.get(asset, 0) for asset in market.assets]).round(9)
    agreement = np.sign(held[:, None] - held) * np.sign(growth[:, None] - growth)
    return 0.5 + float(agreement.sum()) / (2 * count * (count - 1))
