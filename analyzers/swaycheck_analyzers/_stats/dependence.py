"""How much agents' errors move together."""

import math
from dataclasses import dataclass

import numpy as np

from swaycheck_analyzers._stats.blocks import Blocks, jackknife_margin
from swaycheck_analyzers._stats.layout import Bools, Floats

FEWEST_EVENTS = 3  # any two points correlate perfectly
_EDGE = 1e-6


@dataclass(frozen=True, slots=True)
class Dependence:
    """The mean pairwise correlation of errors, with its 95% interval."""

    rho: float
    interval: tuple[float, float]


def error_correlation(errors: Floats, blocks: Blocks) -> Dependence | None:
    """Return Pearson's correlation, averaged over pairs of agents, on the events that both answered.

    `errors` has a row per event and a column per agent, NaN where there is no answer. Pairs with an agent
    whose error never varies have no correlation and are left out; None if no pair is left.

    The interval is a delete-a-block jackknife on Fisher's scale for an intraclass correlation,
    z = ½ ln[(1 + (n − 1)ρ) / (1 − ρ)]. Data too thin for that gets the whole range that ρ can take.
    """
    agents = errors.shape[1]
    if agents < 2 or len(errors) < FEWEST_EVENTS:
        return None
    seen = ~np.isnan(errors)
    centred = np.where(seen, errors - np.nansum(errors, axis=0) / np.maximum(seen.sum(axis=0), 1), 0)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)
    moments = np.array([_moments(centred[blocks == one], seen[blocks == one]) for one in np.unique(blocks)])
    total = moments.sum(axis=0)
    rho = _mean_correlation(total)
    if math.isnan(rho):
        return None
    floor = -1 / (agents - 1)
    left_out = np.array([_mean_correlation(total - block) for block in moments])
    if len(left_out) < 2 or np.isnan(left_out).any():
        return Dependence(rho, (min(floor, rho), 1.0))
    scaled = _to_fisher(np.append(left_out, rho), agents)
    margin = jackknife_margin(scaled[:-1], skewed=True)
    low, high = (_from_fisher(scaled[-1] + side * margin, agents) for side in (-1, 1))
    unseen = _unseen_shift(errors[seen], len(errors))
    low, high = min(low, rho - unseen), max(high, rho + unseen)
    return Dependence(rho, (min(max(low, floor), rho), min(high, 1.0)))


def _moments(values: Floats, seen: Bools) -> Floats:
    """Return the count, sum, sum of squares and sum of products, for every pair of agents."""
    present = seen.astype(float)
    return np.array([present.T @ present, values.T @ present, (values**2).T @ present, values.T @ values])


def _mean_correlation(moments: Floats) -> float:
    count, sums, squares, products = moments
    spread = count * squares - sums**2
    varies = spread > 1e-12 * count**2
    usable = np.triu(varies & varies.T & (count >= FEWEST_EVENTS), k=1)
    if not usable.any():
        return math.nan
    covariance = (count * products - sums * sums.T)[usable]
    return float(np.clip(np.mean(covariance / np.sqrt((spread * spread.T)[usable])), -1, 1))


def _unseen_shift(values: Floats, events: int) -> float:
    """Return how far a kind of event that the sample missed could move ρ, for right-or-wrong errors.

    The jackknife sees no variance in what never happened, such as agents differing. Such events may still
    have a share of up to 3/N (the rule of three), and each moves a covariance of at most p(1 − p).
    """
    if not np.isin(values, (0, 1)).all():
        return 0.0
    share = float(values.mean())
    return 3 / events / (2 * share * (1 - share))


def _to_fisher(rho: Floats, agents: int) -> Floats:
    inside = np.clip(rho, -1 / (agents - 1) + _EDGE, 1 - _EDGE)
    return np.asarray(np.log((1 + (agents - 1) * inside) / (1 - inside)) / 2)


def _from_fisher(z: float, agents: int) -> float:
    ratio = math.exp(2 * min(z, 50))
    return (ratio - 1) / (ratio + agents - 1)
