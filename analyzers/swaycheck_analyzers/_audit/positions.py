"""Answers as labels, numbers or weights: the distance between two, and the vote of several."""

import math
import random
from collections.abc import Sequence
from itertools import combinations
from typing import Literal

from swaycheck_analyzers._audit.journal import Position, Weights

# A number that is either right or wrong, such as the result of a sum, is a label.
Kind = Literal["label", "number", "weights"]


def kind_of(position: Position) -> Kind:
    if isinstance(position, str):
        return "label"
    return "weights" if isinstance(position, dict) else "number"


def distance(first: Position, second: Position, kind: Kind) -> float:
    """Return 0 or 1 for labels, the absolute difference of numbers, or the share of weights to trade."""
    if first == second:
        return 0.0
    if isinstance(first, dict) and isinstance(second, dict):
        return math.fsum(abs(first.get(one, 0) - second.get(one, 0)) for one in first | second) / 2
    if kind == "number" and isinstance(first, int | float) and isinstance(second, int | float):
        return abs(first - second)
    return 1.0


def disagreement(positions: Sequence[Position], kind: Kind) -> float | None:
    """Return the mean distance between two of the positions, or None if there are fewer than two."""
    count = len(positions)
    if count < 2:
        return None
    if kind == "label":
        total = (count**2 - sum(votes**2 for votes in tally(positions).values())) / 2
    else:
        total = sum(distance(first, second, kind) for first, second in combinations(positions, 2))
    return total / (count * (count - 1) / 2)


def tally(positions: Sequence[Position]) -> dict[str | float, int]:
    """Count the votes for each position. A Counter takes longer to build than five votes take to count."""
    votes: dict[str | float, int] = {}
    for one in positions:
        key = repr(sorted(item for item in one.items() if item[1])) if isinstance(one, dict) else one
        votes[key] = votes.get(key, 0) + 1
    return votes


def leaders(positions: Sequence[Position]) -> list[str | float]:
    """Return the labels with the most votes, in an order that does not depend on who spoke first."""
    votes = tally(positions)
    most = max(votes.values(), default=0)
    return sorted((label for label, count in votes.items() if count == most), key=str)


def aggregate(positions: Sequence[Position], kind: Kind, *, event: str, seed: int = 0) -> Position | None:
    """Return the plurality of labels, or the mean of numbers or weights.

    A tie goes to a draw that depends on the seed, the event and the label alone, so every round and every
    arm breaks it the same way.
    """
    if not positions:
        return None
    if kind == "number":
        numbers = [one for one in positions if isinstance(one, int | float)]
        return _tidy(math.fsum(numbers) / len(numbers))
    if kind == "weights":
        return _mean_weights([one for one in positions if isinstance(one, dict)])
    tied = leaders(positions)
    if len(tied) == 1:
        return tied[0]
    return max(tied, key=lambda label: random.Random(f"{seed}|{event}|{label}").random())


def describe(position: Position | None) -> str:
    """Return a position as short text."""
    if position is None:
        return "no answer"
    if isinstance(position, dict):
        largest = sorted(position.items(), key=lambda item: -abs(item[1]))
        return ", ".join(f"{asset} {weight:.0%}" for asset, weight in largest[:4]) + "…" * (len(largest) > 4)
    return position if isinstance(position, str) else f"{position:,.{6 if abs(position) < 1e5 else 15}g}"


def _mean_weights(portfolios: list[Weights]) -> Weights:
    assets = sorted({asset for portfolio in portfolios for asset in portfolio})
    return {
        asset: _tidy(math.fsum(one.get(asset, 0) for one in portfolios) / len(portfolios)) for asset in assets
    }


def _tidy(value: float) -> float:
    return float(f"{value:.14g}")
