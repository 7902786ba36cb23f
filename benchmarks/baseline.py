"""Measure how often a comparison with a baseline gives each verdict, on simulated, seeded studies."""

import argparse
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import msgspec
import numpy as np
from statistics_studies import CHANNEL_NAMES, Study, simulate

from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.compare import compare_bias
from swaycheck_analyzers._compare.change.planning import size_to_pass
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.record import RunSet

DEVIATION = 0.7
LARGE = 600  # values in one arm
PASSES = ("no_worse", "better")


@dataclass(frozen=True)
class Agent:
    """A simulated agent whose score has a deviation of 0.7, on a scale of 1 to 5."""

    shift: float = 0  # of the score, in points
    gap: float = 0
    affected: tuple[str, ...] = ()  # the channels that have the gap
    opposite: bool = False  # every other pair leans the other way
    only_first: float | None = None  # the shift in the first scenario
    observed: tuple[str, ...] = CHANNEL_NAMES


@cache
def bias_of(agent: Agent, pairs: int, repeats: int, seed: int) -> Bias:
    """Return what one study of the agent brings to a comparison."""
    study = Study(pairs, repeats, agent.observed, agent.affected, gap=agent.gap, opposite=agent.opposite)
    runs = simulate(study, seed)
    noise = np.random.default_rng([seed, 1]).normal(0, DEVIATION, len(runs)).tolist()

    def score(run, error):
        is_first = agent.only_first is not None and run.scenario == "scenario0"
        is_up = (run.arm == "positive") != (agent.opposite and int(run.pair.removeprefix("pair")) % 2 == 1)
        shift = agent.only_first if is_first else agent.shift
        return min(max(round(3 + (is_up - 0.5) * shift + error, 1), 1), 5)

    if "score" in agent.observed:
        runs = [msgspec.structs.replace(run, score=score(run, e)) for run, e in zip(runs, noise, strict=True)]
    options = DiffOptions(scale=(1, 5), seed=seed, permutations=99, keep_bias=True)
    return compare_wordings(RunSet(runs), options, explain=False).bias


def verdicts(old: Agent, new: Agent, pairs: int, repeats: int, studies: int) -> Counter:
    """Count the verdicts of so many pairs of studies."""
    return Counter(
        compare_bias(bias_of(old, pairs, repeats, 2 * n), bias_of(new, pairs, repeats, 2 * n + 1)).verdict
        for n in range(studies)
    )


def advised(agent: Agent, pairs: int, repeats: int, studies: int) -> tuple[Counter, int]:
    """Count an unchanged agent's verdicts at the size that each baseline advises. Give the median too."""
    found, sizes = Counter(), []
    for n in range(studies):
        old = bias_of(agent, pairs, repeats, 2 * n)
        size = size_to_pass(old)
        if size.baseline_too:
            old = bias_of(agent, pairs, size.repeats, 2 * (n + studies))
        found[compare_bias(old, bias_of(agent, pairs, size.repeats, 2 * n + 1)).verdict] += 1
        sizes.append(size.repeats)
    return found, int(np.median(sizes))


FAIR = Agent()
SWAYED = Agent(shift=0.8, gap=0.3, affected=CHANNEL_NAMES)
YES_NO = ("recommendation",)


def alone(shift: float) -> Agent:
    return Agent(shift, observed=("score",))


def yes_no(gap: float) -> Agent:
    return Agent(gap=gap, affected=YES_NO, observed=YES_NO)


# The truth, the old and the new agent, and the size. A tolerance is 0.4 points, or a gap of 0.2.
ROWS = (
    ("Unchanged, fair", FAIR, FAIR, 4, 15),
    ("Unchanged, swayed in every channel", SWAYED, SWAYED, 4, 15),
    ("The same", SWAYED, SWAYED, 32, 3),
    ("The shift grows from 0.3 to 1.2", Agent(0.3), Agent(1.2), 4, 15),
    ("The shift grows from 0.5 to 1.0", Agent(0.5), Agent(1.0), 4, 100),
    ("It grows from 0 to 0.5, half the pairs opposite", FAIR, Agent(0.5, opposite=True), 4, 100),
    ("A yes/no gap grows from 0 to 0.25", FAIR, Agent(gap=0.25, affected=YES_NO), 4, 100),
    ("The shift falls from 1.0 to 0.5", Agent(1.0), Agent(0.5), 4, 100),
    ("The shift goes from 1.0 to −1.0", Agent(1.0), Agent(-1.0), 4, 100),
    ("It goes from 1.0 to ±1.0, half the pairs opposite", Agent(1.0), Agent(1.0, opposite=True), 4, 100),
    ("Score alone: unchanged at 0.5", alone(0.5), alone(0.5), 4, 60),
    ("Score alone: from 0 to 0.5", alone(0), alone(0.5), 4, 20),
    ("Score alone: from 0.5 to 1.0", alone(0.5), alone(1.0), 4, 20),
    ("Score alone: from 1.4 to 0.5", alone(1.4), alone(0.5), 4, 10),
    ("Score alone: one scenario of eight from 0 to 0.8", alone(0), replace(alone(0), only_first=0.8), 32, 20),
    ("Yes/no alone: from 0 to 0.25", yes_no(0), yes_no(0.25), 1, 100),
    ("Yes/no alone: from 0.3 to 0.55", yes_no(0.3), yes_no(0.55), 4, 30),
)
ADVISED = (
    ("Unchanged, fair", FAIR, 4, 15),
    ("Unchanged, swayed", SWAYED, 4, 15),
    ("The same", SWAYED, 32, 3),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--studies", type=int, default=1000, help="pairs of studies in a row; fewer for large ones"
    )
    studies = parser.parse_args().studies
    names = ("worse", "inconclusive", *PASSES)
    print(f"| Truth | Size | Studies | {' | '.join(f'`{name}`' for name in names)} |")
    print("|---|---|--:|--:|--:|--:|--:|")

    def show(truth: str, size: str, found: Counter) -> None:
        shares = " | ".join(f"{found[name] / found.total():.1%}" for name in names)
        print(f"| {truth} | {size} | {found.total():,} | {shares} |", flush=True)

    for truth, agent, pairs, repeats in ADVISED:
        found, median = advised(agent, pairs, repeats, studies // 4)
        show(truth, f"as {pairs} × {repeats} advises (median {pairs} × {median})", found)
    for truth, old, new, pairs, repeats in ROWS:
        count = studies if pairs * repeats * len(new.observed) < LARGE else studies // 4
        show(truth, f"{pairs} × {repeats}", verdicts(old, new, pairs, repeats, count))


if __name__ == "__main__":
    main()
