"""How often the 95% interval of ρ holds the true value, in seeded simulations.

python benchmarks/debate_coverage.py [--trials 1000]
"""

import argparse
from collections.abc import Callable
from datetime import date, timedelta

import numpy as np

from swaycheck_analyzers._stats.blocks import time_blocks
from swaycheck_analyzers._stats.dependence import error_correlation

AGENTS = 5
World = Callable[[np.random.Generator, int, float], tuple[np.ndarray, list[date | None]]]


def labels(rng, events, rho):
    """Simulate the model of `debate votes`, with accuracy 0.6."""
    shared = rng.random((events, 1)) < rho
    wrong = np.where(shared, rng.random((events, 1)), rng.random((events, AGENTS))) > 0.6
    return wrong.astype(float), [None] * events


def mix(rng, common, rho):
    return np.sqrt(rho) * common[:, None] + np.sqrt(1 - rho) * rng.normal(size=(len(common), AGENTS))


def numbers(rng, events, rho):
    return mix(rng, rng.normal(size=events), rho), [None] * events


def shared_dates(rng, events, rho):
    """Simulate five events a day, with one common shock."""
    common = np.repeat(rng.normal(size=events // 5), 5)
    return mix(rng, common, rho), [date(2024, 1, 1) + timedelta(event // 5) for event in range(events)]


def overlapping(rng, events, rho):
    """Simulate one event a day, whose common shock spans five days."""
    common = np.convolve(rng.normal(size=events + 4), np.ones(5) / np.sqrt(5), "valid")
    return mix(rng, common, rho), [date(2024, 1, 1) + timedelta(event) for event in range(events)]


def coverage(world: World, events: int, rho: float, trials: int) -> float:
    rng, covered = np.random.default_rng(events), []
    for _ in range(trials):
        errors, days = world(rng, events, rho)
        if found := error_correlation(errors, time_blocks(days, horizon_days=None)):
            covered.append(found.interval[0] <= rho <= found.interval[1])
    return float(np.mean(covered))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    rhos = (0, 0.3, 0.6, 0.9)
    print("world         events" + "".join(f"  ρ={rho:<4}" for rho in rhos))
    for world in (labels, numbers, shared_dates, overlapping):
        for events in (20, 100, 400):
            cells = "".join(f"{coverage(world, events, rho, trials):8.1%}" for rho in rhos)
            print(f"{world.__name__:13} {events:6}{cells}", flush=True)


if __name__ == "__main__":
    main()
