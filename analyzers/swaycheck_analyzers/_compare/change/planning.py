"""The size that a `no_worse` needs, by simulating the estimates of an unchanged agent.

A squared size is a noncentral χ² less its mean, as in `_compare/planning.py`. The true sizes are drawn from
what the baseline leaves possible, so a small baseline is not taken at its word.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.channels import bounded, tolerance_of
from swaycheck_analyzers._compare.change.result import SizeToPass
from swaycheck_analyzers._compare.change.sizes import Side, Size, Yardstick, item_size, most_growth, sides_of
from swaycheck_analyzers._compare.planning import least_repeats
from swaycheck_analyzers._compare.settings import ALPHA
from swaycheck_analyzers._stats.intervals import SKEW, null_deviation, pool
from swaycheck_analyzers._stats.layout import Floats

_POWER = 0.92  # what is above 80% is left for false alarms, and for doubts about single cases
_DRAWS = 400
_MOST_REPEATS = 10_000
_MOST_ITEMS = 40
_ROOM = 0.75  # of the tolerance: what one run per case may use up, if the next such study is to pass
_LEAST_NOISE = 1e-9
_Z = float(ndtri(1 - ALPHA / 2))


@dataclass(frozen=True, slots=True, kw_only=True)
class _Model:
    """One yardstick of one channel. Arrays are by item and draw."""

    seen: Size  # in the baseline
    truth: Floats
    noise: Floats | float  # the variance of one case's difference, with one repeat
    cases: int
    is_squared: bool
    items: int  # from which the largest were picked; 0 for any other yardstick
    tolerance: float

    def passes(self, repeats: int, seed: int, *, both: bool) -> float:
        """Return the chance that the growth is surely within the tolerance."""
        random = np.random.default_rng(seed)
        new = self._draw(repeats, random)
        old = self._draw(repeats, random) if both else self.seen
        ranks = len(new.value)
        old = Size(old.value[:ranks], old.low[:ranks], old.high[:ranks], old.most[:ranks])
        return float((most_growth(old, new).max(axis=0) <= self.tolerance).mean())

    def _draw(self, repeats: int, random: np.random.Generator) -> Size:
        cases, noise = self.cases, np.maximum(self.noise, _LEAST_NOISE) / repeats
        net = self.truth + np.sqrt(noise / cases) * random.standard_normal(self.truth.shape)
        if not self.is_squared:
            runs = cases * repeats if self.items else math.inf
            return item_size(net, noise / cases, runs, max(self.items, 1), ALPHA)
        square = net**2 + noise / cases * random.gamma((cases - 1) / 2, 2, net.shape)
        margin = 2 * _Z * np.sqrt(square * noise / cases)
        skew = SKEW * noise * math.sqrt(2 / cases) / cases
        value, low, high = np.sqrt(
            np.maximum(square - noise + np.array([0 * margin, -margin, margin + skew]), 0)
        )
        return Size(value, low, high, value)


def size_to_pass(old: Bias) -> SizeToPass | None:
    """Return the size at which an unchanged agent would pass against a baseline, or None if none would.

    For other tolerances than the baseline's own, replace them in `old`.
    """
    sides = [side for contrast in old.contrasts for side in sides_of(contrast).values()]
    if not sides or any(contrast.saturated for contrast in old.contrasts):
        return None
    random = np.random.default_rng(0)
    channels = [[_model(side, one, old, random) for one in bounded(side)] for side in sides]
    cases = max(len(contrast.cases) for contrast in old.contrasts)

    def sized(repeats: int, *, both: bool) -> SizeToPass:
        runs = repeats * (cases + sum(len(contrast.cases) for contrast in old.contrasts))
        return SizeToPass(cases=cases, repeats=repeats, runs=runs, baseline_too=both)

    def least(most: int, *, both: bool) -> int:
        def is_enough(repeats: int) -> bool:
            # A channel's yardsticks mostly fail together, and channels are taken to be independent.
            chances = (
                min(one.passes(repeats, at, both=both) for one in own) for at, own in enumerate(channels)
            )
            return math.prod(chances) >= _POWER

        fewest = least_repeats(
            min(len(side.whole) for side in sides), min(old.tolerance, old.shift_tolerance)
        )
        return bisect_left(range(most + 1), True, lo=min(math.ceil(fewest), most), key=is_enough)

    models = [one for own in channels for one in own]
    if all(side.excess.runs.max() == 1 for side in sides) and all(
        most_growth(one.seen, one.seen).max() <= _ROOM * one.tolerance for one in models
    ):
        return sized(1, both=False)
    if (each := least(_MOST_REPEATS, both=True)) > _MOST_REPEATS:
        return None
    alone = least(2 * each, both=False)  # beyond that, two new studies cost less
    return sized(alone, both=False) if alone <= 2 * each else sized(each, both=True)


def _model(side: Side, yardstick: Yardstick, rules: Bias, random: np.random.Generator) -> _Model:
    seen, pooled = side.size(yardstick, side.whole, ALPHA), pool(side.excess, side.whole)
    cases, repeats, items = int(pooled.pairs[0]), float(pooled.repeats[0]), 0
    runs = cases * repeats
    # Without repeats, all that changed may be noise.
    changed = side.excess.changed * side.excess.single
    value, noise = seen.value, np.zeros((1, 1))
    if yardstick == "item":
        assert side.channel.items
        value, variance = side.item_differences(side.whole)
        items = side.channel.items.count
        rest = (0, min(max(items - int((variance > 0).sum()), 0), _MOST_ITEMS)), (0, 0)
        picked = (-ndtri(ALPHA / 2 / items) - _Z) * np.sqrt(variance)  # they were picked for being large
        value = np.pad(np.maximum(np.abs(value) - picked, 0), rest)
        noise = np.pad(variance * runs, rest, constant_values=variance.max() * runs)
    elif yardstick == "gap":
        by_chance = null_deviation(side.excess, pooled) * repeats * math.sqrt(cases / 2)
        noise += np.minimum(by_chance, pooled.average(side.excess.within))
        noise += np.minimum(pooled.average(changed), 0.5)
    else:
        assert side.shift
        noise += pooled.average(np.nan_to_num(side.shift.variance).sum(axis=0) * repeats + changed**2)
    error = random.standard_normal((len(value), _DRAWS))
    is_squared = yardstick in {"gap", "case_shift"}
    if is_squared:
        deviation = np.sqrt(4 * value**2 * noise / runs + 2 * (noise / repeats) ** 2 / cases)
        truth = np.sqrt(np.maximum(value**2 + error * deviation, 0))
    else:
        truth = np.maximum(value + error * np.sqrt(noise / runs), 0)
    return _Model(
        seen=seen,
        truth=truth,
        noise=noise,
        cases=cases,
        is_squared=is_squared,
        items=items,
        tolerance=tolerance_of(yardstick, rules),
    )
