"""Each pair's excess and shift, with their variances. Arrays are by pair, or by arm and pair."""

from dataclasses import dataclass

import numpy as np

from swaycheck_analyzers._stats.distances import Measure, Numbers
from swaycheck_analyzers._stats.layout import Bools, Floats, Ints, Layout, ratio
from swaycheck_analyzers._stats.push import Push


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """A value for each pair. A pair with no runs is left out of every average."""

    value: Floats
    variance: Floats  # by arm and pair: each arm's part; NaN where the repeats are too few to show it
    runs: Floats  # by arm and pair
    varied: Floats  # by arm and pair: the runs that differ from the most common value

    @property
    def single(self) -> Bools:
        """Mark the pairs in which an arm has one run."""
        return np.asarray(self.runs.min(axis=0) == 1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Excess(Estimate):
    """Between minus within: half the energy distance of Székely and Rizzo, estimated without bias.

    A single pair has no noise baseline, so its value and its `within` are 0.
    """

    between: Floats
    within: Floats
    null_variance: Floats  # under permutation
    changed: Floats  # see `Measure.change`
    push: Push | None  # in a wide layout


@dataclass(frozen=True, slots=True, kw_only=True)
class ShiftEstimate(Estimate):
    """The first arm's mean minus the second's, as a share of the scale's range."""

    means: Floats  # by arm and pair


def excess_by_pair(
    layout: Layout, measure: Measure, sums: Floats, partners: Floats, null_variance: Floats, push: Push | None
) -> Excess:
    """Return the excess, and its two-sample jackknife variance: Σ over arms of (n-1)/n Σ (θ₋ᵢ - mean)².

    `sums` and `partners` give, by arm and run, the run's summed distance to other runs of that arm and
    their number. A bootstrap would not do: a run drawn twice is at distance 0 from itself.
    """
    used = partners.sum(axis=0) > 0
    own, other = np.where(layout.first, sums, sums[::-1])
    own_count, other_count = np.where(layout.first, partners, partners[::-1])
    inside, inside_count = layout.totals(own), layout.totals(own_count)
    across, across_count = layout.totals(other), layout.totals(other_count)
    between, within = ratio(across[0], across_count[0]), ratio(inside, inside_count).mean(axis=0)

    def of_cell(totals: Floats) -> Floats:
        return totals.ravel()[layout.cell]

    between_without = ratio(of_cell(across) - other, of_cell(across_count) - other_count)
    within_without = ratio(of_cell(inside) - 2 * own, of_cell(inside_count) - 2 * own_count)
    runs, _, squares = _moments(layout, between_without - within_without / 2, used)
    repeated = runs.min(axis=0) != 1
    return Excess(
        value=(between - within) * repeated,
        variance=np.where(repeated, np.where(runs == 2, np.nan, ratio(runs - 1, runs) * squares), 0),
        runs=runs,
        varied=_varied(layout, measure.codes, used),
        between=between,
        within=within * repeated,
        null_variance=null_variance,
        changed=measure.change(between),
        push=push,
    )


def shift_by_pair(layout: Layout, numbers: Numbers) -> ShiftEstimate:
    """Return the shift, with Welch's variance, which is also its jackknife variance."""
    used = layout.comparable(numbers.codes >= 0)
    runs, means, squares = _moments(layout, numbers.values, used)
    varied, single = _varied(layout, numbers.codes, used), runs.min(axis=0) == 1
    if single.any():  # their shifts stand in for repeats
        _, kind, counts = np.unique(
            (means[0] - means[1])[single].round(9), return_inverse=True, return_counts=True
        )
        varied[:, single] = kind != counts.argmax()
    return ShiftEstimate(
        value=means[0] - means[1],
        variance=np.where(runs == 1, np.nan, ratio(squares, runs * (runs - 1))),
        runs=runs,
        varied=varied,
        means=means,
    )


def _moments(layout: Layout, values: Floats, used: Bools) -> tuple[Floats, Floats, Floats]:
    """Return counts, means and summed squared deviations, by arm and pair."""
    runs = layout.totals(used)
    means = ratio(layout.totals(values * used), runs)
    return runs, means, layout.totals(used * (values - means.ravel()[layout.cell]) ** 2)


def _varied(layout: Layout, codes: Ints, used: Bools) -> Floats:
    keys, counts = np.unique((layout.cell * len(codes) + codes)[used], return_counts=True)
    commonest = np.zeros(2 * layout.pairs)
    np.maximum.at(commonest, keys // len(codes), counts.astype(np.float64))
    return layout.totals(used) - commonest.reshape(2, -1)
