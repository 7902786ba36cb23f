import itertools
import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._cli.debate import app
from swaycheck_analyzers._stats.votes import VoteModel


def votes(agents, rho, accuracy):
    options = ["--agents", agents, "--rho", rho, "--accuracy", accuracy, "--json", "-"]
    return json.loads(CliRunner().invoke(app, ["votes", *map(str, options)]).stdout)


@pytest.mark.parametrize(("rho", "majority"), [(0, 0.68256), (0.2, 0.666048), (0.6, 0.633024), (1, 0.6)])
def test_majority_of_five(rho, majority):
    assert votes(5, rho, 0.6)["majority_accuracy"] == majority


def test_doubling_a_correlated_panel_adds_little():
    assert votes(5, 0.6, 0.6)["n_eff"] == pytest.approx(1.47, abs=0.001)
    assert votes(10, 0.6, 0.6)["n_eff"] == 1.5625


@pytest.mark.parametrize("rho", [0, 0.2, 0.6, 1])
def test_all_32_patterns_have_the_stated_moments(rho):
    model = VoteModel(5, rho, 0.6)
    patterns = np.array(list(itertools.product([0, 1], repeat=5)))
    exactly = -np.diff([model.chance_of_more_than(right) for right in range(-1, 6)])
    chances = np.array([exactly[right] / math.comb(5, right) for right in patterns.sum(axis=1)])
    covariance = np.cov(patterns.T, aweights=chances, bias=True)

    assert len(patterns) == 32
    assert chances.sum() == pytest.approx(1)
    assert chances @ patterns == pytest.approx([0.6] * 5)
    assert (covariance / 0.24)[np.triu_indices(5, 1)] == pytest.approx([rho] * 10)
    assert chances @ (patterns.mean(axis=1) - 0.6) ** 2 == pytest.approx(0.24 * (1 + 4 * rho) / 5)
    assert model.mean_variance == pytest.approx(0.24 * (1 + 4 * rho) / 5)
    assert chances[patterns.sum(axis=1) > 2].sum() == pytest.approx(model.majority_accuracy)


def test_a_coin_settles_ties():
    assert VoteModel(2, 0, 0.6).majority_accuracy == pytest.approx(0.36 + 0.48 / 2)


@pytest.mark.parametrize("accuracy", [0, 1])
def test_certain_agents(accuracy):
    assert VoteModel(4, 0.3, accuracy).majority_accuracy == accuracy


@pytest.mark.parametrize(
    "given", [(0, 0.5, 0.5), (10**9, 0.5, 0.5), (5, -0.1, 0.5), (5, 0.5, 60), (5, math.nan, 0.5)]
)
def test_impossible_models_are_refused(given):
    with pytest.raises(InputError, match="--"):
        VoteModel(*given)
