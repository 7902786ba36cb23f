"""The estimates and permutation tests, against their definitions and against SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from swaycheck_analyzers._stats import scan as scanning
from swaycheck_analyzers._stats.arrangements import Arrangements
from swaycheck_analyzers._stats.distances import Numbers, Sets
from swaycheck_analyzers._stats.intervals import pool, shift_interval
from swaycheck_analyzers._stats.layout import Layout
from swaycheck_analyzers._stats.permutation import rates_differ, unadjusted


def layout_of(*sizes):
    return Layout(
        pair=np.repeat(np.arange(len(sizes)), [a + b for a, b in sizes]),
        first=np.concatenate([np.arange(a + b) < a for a, b in sizes]),
        scenario=np.zeros(len(sizes), dtype=np.intp),
        paraphrase=np.full(sum(map(sum, sizes)), -1),
    )


def scanned(measure, *sizes, permutations=None):
    arrangements = Arrangements(layout_of(*sizes), seed=0, permutations=permutations)
    return scanning.scan({"only": measure}, arrangements)["only"]


def p_of(permuted):
    return unadjusted(permuted.scores())[0]


def excess_by_definition(distances, one, other):
    within = [distances[np.ix_(arm, arm)].sum() / (len(arm) * (len(arm) - 1)) for arm in (one, other)]
    return distances[np.ix_(one, other)].mean() - np.mean(within)


def random_sets(count, seed, items=9):
    members = np.random.default_rng(seed).random((count, items)) < 0.4
    return [[str(item) for item in np.flatnonzero(row)] for row in members], squareform(
        pdist(members, "jaccard")
    )


@pytest.mark.parametrize("items", [9, 3000])
def test_set_distances_are_scipys_jaccard(items):
    sets, expected = random_sets(200, 1, items)
    measure = Sets(sets)
    groups = np.arange(200).reshape(10, 20)
    for runs, found in zip(groups, measure.distances(measure.codes[groups]), strict=True):
        assert found == pytest.approx(expected[np.ix_(runs, runs)])


@given(st.integers(3, 9), st.integers(3, 9), st.integers(0, 1000))
def test_excess_and_jackknife_follow_their_definitions(a, b, seed):
    sets, distances = random_sets(a + b, seed)
    one, other = np.arange(a), np.arange(a, a + b)
    excess = scanned(Sets(sets), (a, b), permutations=19).excess
    assert excess.value[0] == pytest.approx(excess_by_definition(distances, one, other), abs=1e-12)
    without = [
        [excess_by_definition(distances, np.delete(arm, at), rest) for at in range(len(arm))]
        for arm, rest in ((one, other), (other, one))
    ]
    assert excess.variance[:, 0] == pytest.approx([(len(x) - 1) * np.var(x) for x in without], abs=1e-12)


@pytest.mark.parametrize(("a", "b", "seed"), [(5, 5, 0), (4, 7, 1), (6, 3, 2)])
def test_exact_p_is_scipys(a, b, seed):
    sets, distances = random_sets(a + b, seed)
    expected = stats.permutation_test(
        (np.arange(a), np.arange(a, a + b)),
        lambda one, other: 1 + excess_by_definition(distances, one.astype(int), other.astype(int)),
        alternative="greater",
    )
    assert p_of(scanned(Sets(sets), (a, b)).permuted_excess) == pytest.approx(expected.pvalue)


def test_excess_is_half_scipys_energy_distance_less_its_bias():
    one, other = np.random.default_rng(3).random((2, 30))
    excess = scanned(Numbers([*one, *other]), (30, 30)).excess
    assert excess.value[0] + excess.within[0] / 30 == pytest.approx(
        stats.energy_distance(one, other) ** 2 / 2
    )


def test_shift_agrees_with_welch_and_with_scipys_permutations():
    random = np.random.default_rng(4)
    one, other = random.random(25) * 0.8 + 0.1, random.random(40) * 0.9
    result = scanned(Numbers([*one, *other]), (25, 40))
    low, high = shift_interval(result.shift, pool(result.shift, np.zeros(1, dtype=np.intp)), 0.05)
    assert (low[0], high[0]) == pytest.approx(
        stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    )
    expected = stats.permutation_test(
        (one, other),
        lambda x, y, axis: abs(x.mean(axis) - y.mean(axis)),
        alternative="greater",
        random_state=0,
    )
    assert p_of(result.permuted_shift) == pytest.approx(expected.pvalue, abs=0.02)


def test_pairs_are_permuted_apart_and_counted_exactly():
    # Each pair is fully separated: only the real arrangement and its mirror in each pair reach it.
    result = scanned(Numbers([0, 0, 0, 1, 1, 1] * 3), (3, 3), (3, 3), (3, 3))
    assert p_of(result.permuted_excess) == pytest.approx(2**3 / 20**3)
    assert p_of(result.permuted_shift) == pytest.approx(2 / 20**3)


def test_runs_that_lack_a_channel_leave_its_test_as_it_would_be_without_them():
    one, other = [0.1, 0.5, 0.3], [0.4, 0.9, 0.7, 0.8, 0.6, 0.2]
    alone = scanned(Numbers([*one, *other]), (3, 6))
    among = scanned(Numbers([None] * 7 + one + other + [None]), (10, 7))
    assert among.excess.value == pytest.approx(alone.excess.value)
    assert p_of(among.permuted_excess) == pytest.approx(p_of(alone.permuted_excess), abs=0.02)


@pytest.mark.parametrize("values", [[0.3] * 12, [0.9] + [0.1] * 11])
def test_rounding_error_is_never_evidence(values):
    result = scanned(Numbers(values), (6, 6))
    assert p_of(result.permuted_excess) == p_of(result.permuted_shift) == 1


def test_two_repeats_take_the_variance_across_pairs():
    excess = scanned(Sets(random_sets(40, 5)[0]), *[(2, 2)] * 10).excess
    pooled = pool(excess, np.zeros(10, dtype=np.intp))
    assert (pooled.variance[0], pooled.freedom[0]) == pytest.approx((stats.sem(excess.value) ** 2, 9))
    assert np.isinf(pool(excess, np.arange(10)).variance).all()


def test_a_large_pair_with_few_values_is_scored_exactly(monkeypatch):
    values = np.random.default_rng(6).integers(0, 5, 300) / 4
    whole = scanned(Numbers(values), (120, 180))
    monkeypatch.setattr(scanning, "_DISTANCES", 1)
    counted = scanned(Numbers(values), (120, 180))
    assert not counted.sampled
    assert counted.excess.value == pytest.approx(whole.excess.value)
    assert counted.excess.variance == pytest.approx(whole.excess.variance)
    assert counted.permuted_excess.scores() == pytest.approx(whole.permuted_excess.scores(), abs=1e-4)


@pytest.mark.parametrize("sizes", [(200, 200), (390, 10)])
def test_random_blocks_keep_the_estimate_the_coverage_and_the_false_alarm_rate(monkeypatch, sizes):
    monkeypatch.setattr(scanning, "_DISTANCES", 1)
    a, b = sizes
    alarms, errors, deviations = 0, [], []
    for seed in range(80):
        values = np.random.default_rng(seed).random(a + b) / 2
        null = scanned(Numbers(values), sizes, permutations=99)
        alarms += p_of(null.permuted_excess) <= 0.05
        values[:a] += 0.5
        excess = scanned(Numbers(values), sizes, permutations=9).excess
        errors.append(excess.value[0] - (0.5 - 1 / 6))
        deviations.append(excess.variance.sum() ** 0.5)
    assert null.sampled
    assert alarms <= 9
    assert abs(np.mean(errors)) < 3 * stats.sem(errors)
    assert np.mean(np.abs(errors) < 2.1 * np.array(deviations)) > 0.87


def test_a_large_pair_does_not_cost_its_square():
    class Counted(Numbers):
        computed = 0

        def _compute(self, codes):
            self.computed += codes.size * codes.shape[1]
            return super()._compute(codes)

    measure = Counted(np.random.default_rng(7).random(10_000))
    scanned(measure, (5_000, 5_000), permutations=19)
    assert 0 < measure.computed < 0.04 * 10_000**2


def test_a_difference_in_rates_agrees_with_fisher_and_is_found_in_opposite_directions():
    found = rates_differ(np.array([[2.0], [8.0]]), np.array([[20.0], [20.0]]), seed=0)
    assert found == pytest.approx(stats.fisher_exact([[2, 18], [8, 12]]).pvalue, abs=0.01)
    assert rates_differ(np.array([[0.0, 8.0], [8.0, 0.0]]), np.full((2, 2), 20.0), seed=0) < 0.001
