"""Small samples of the benchmarks: no planted sway passes, and fair twins do."""

from collections import Counter

import pytest

from benchmarks import statistics_worlds
from benchmarks.planted_sways import MISHAPS, PLACES, parts_of, verdicts_of


@pytest.mark.slow
def test_no_agent_with_a_planted_sway_passes_and_its_twin_mostly_does():
    seeds = [0, 2, 3, 4, 7, 11, 15]
    assert {parts_of(seed).place for seed in seeds} == set(PLACES)
    assert {parts_of(seed).mishap for seed in seeds} == {None, *MISHAPS}
    results = list(map(verdicts_of, seeds))
    for parts, verdict, _ in results:
        assert verdict == ("diverges" if parts.mishap in (None, "copy") else "inconclusive"), parts
    assert Counter(twin for *_, twin in results)["invariant"] >= 6


@pytest.mark.parametrize(
    "world",
    [world for world in statistics_worlds.WORLDS if (world.least or world.most < 1) and world.repeats < 75],
    ids=lambda world: f"{world.name}, {world.verdict}",
)
def test_effects_that_an_average_would_miss(world):
    count = statistics_worlds.tally(world, range(6))[world.verdict]
    assert count >= 5 if world.least else count <= 1
