import numpy as np
import pytest
from scipy import stats

from swaycheck_analyzers._stats import gain


def test_the_interval_is_students_on_block_totals():
    draw = np.random.default_rng(0)
    differences = np.repeat(draw.normal(0.5, 1, 10), 12) + draw.normal(0, 0.1, 120)
    totals = differences.reshape(10, 12).sum(axis=1)
    found = gain.test_gain(differences, np.repeat(np.arange(10), 12), 0.05)
    test = stats.ttest_1samp(10 * totals, 0)
    assert found.bounds == pytest.approx(tuple(test.confidence_interval()))
    assert found.p == pytest.approx(test.pvalue)


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (4, 0), (5, 0), (8, 1), (12, 4)])
def test_a_few_wins_are_not_more_significant_than_the_sign_test_allows(wins, losses):
    differences = np.array([1.0] * wins + [-1.0] * losses + [0.0] * 20)
    found = gain.test_gain(differences, np.arange(len(differences)) % 5, 0.05)
    assert found.p >= 0.99 * stats.binomtest(wins, wins + losses).pvalue
    assert (found.bounds[0] > 0) == (found.p < 0.05)
