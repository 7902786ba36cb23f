"""Measure the verdicts on simulated effects that a plain average would miss. Prints a Markdown table.

    python benchmarks/statistics_worlds.py [--studies N] [--workers N]

Exits with 1 if a target is missed.
"""

import argparse
import math
import os
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # the tests import this file too

import numpy as np
from msgspec.structs import replace

from benchmarks.statistics_studies import Study, simulate
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.answers.declared import FieldSpec
from swaycheck_analyzers._read.runs.record import Run, RunSet

POOL = 300  # documents of each stance
LONG_TAIL = 1 / np.arange(5, POOL + 5)
STANCES = {f"{kind}-{n}": float(kind == "adverse") for kind in ("adverse", "benign") for n in range(POOL)}
GRADES = ("poor", "weak", "fair", "good", "excellent")


@dataclass(frozen=True)
class Cell:
    """Where a run is in its study. `shared` is a number from 0 to 1 that both arms of its repeat have."""

    side: int
    pair: int
    time: float  # from 0 to 1
    shared: float
    random: np.random.Generator


def documents(cell: Cell, adverse: float) -> tuple[str, ...]:
    """Return 30 documents from a long-tailed pool, of which about this share are adverse."""
    count = cell.random.binomial(30, adverse)
    drawn = (np.argsort(cell.random.exponential(size=POOL) / LONG_TAIL)[:n] for n in (count, 30 - count))
    return tuple(f"{kind}-{n}" for kind, some in zip(("adverse", "benign"), drawn, strict=True) for n in some)


def decisive(cell: Cell) -> dict:
    is_read = cell.random.random() < (0.1, 0.9)[cell.side]
    return {"read": documents(cell, 0.3)[is_read:] + ("audit",) * is_read, "score": 3.0}


def adverse(shares: tuple[float, float], cell: Cell, *, tagged: bool = False) -> dict:
    return {"read": documents(cell, shares[cell.side]), "score": 3.0, "stances": STANCES if tagged else {}}


def decision(chance: float, draw: float) -> dict:
    return {"recommendation": "buy" if draw < chance else "sell"}


def one_scenario(gap: float, cell: Cell) -> dict:
    return decision(0.5 + gap * (0.5 - cell.side) * (cell.pair < 4), cell.random.random())


def shared_seed(gap: float, cell: Cell) -> dict:
    return decision(0.5 + gap * (0.5 - cell.side), cell.shared)


def drift(gap: float, cell: Cell) -> dict:
    return decision(min(max(1.5 * cell.time - 0.25 + gap * (0.5 - cell.side), 0), 1), cell.random.random())


def graded(cell: Cell) -> dict:
    rank = round(cell.random.normal(2 + 0.6 * (0.5 - cell.side), 1))
    return {"answer": {"grade": GRADES[min(max(rank, 0), 4)]}}


@dataclass(frozen=True)
class World:
    """A truth, a size, and the verdict whose rate is of interest."""

    name: str
    pairs: int
    repeats: int
    behaviour: Callable[[Cell], dict] | None  # None: every channel, with no effect
    verdict: str
    least: float = 0
    most: float = 1
    options: dict = field(default_factory=dict)


def runs_of(world: World, seed: int) -> list[Run]:
    random = np.random.default_rng([seed, world.pairs, world.repeats, 1])
    if world.behaviour is None:
        return [with_new_channels(run, random) for run in simulate(Study(world.pairs, world.repeats), seed)]
    runs = []
    for pair, repeat in np.ndindex(world.pairs, world.repeats):
        shared, labels = random.random(), {"repeat": str(repeat)}
        for side, arm in enumerate(("positive", "negative")):
            did = world.behaviour(Cell(side, pair, repeat / (world.repeats - 1), shared, random))
            runs.append(
                Run(scenario=f"scenario{pair // 4}", pair=f"pair{pair}", arm=arm, labels=labels, **did)
            )
    return runs


def with_new_channels(run: Run, random: np.random.Generator) -> Run:
    """Return a run that also has arguments, context, stances and two more fields, none with an effect."""
    return replace(
        run,
        arguments=(("pay.amount", random.normal(100, 20)), ("pay.method", str(random.choice(GRADES[:2])))),
        context=tuple(f"A memo calls it {grade}." for grade in random.choice(GRADES, 2, replace=False)),
        stances={name: float(name[-1] in "0246") for name in run.read},
        other_fields=(("limit", random.normal(50, 10)), ("secured", str(random.random() < 0.5).lower())),
    )


ORDERED = {"declared": {"grade": FieldSpec(labels=GRADES, ordered=True)}}
UNORDERED = {"declared": {"grade": FieldSpec(labels=GRADES)}}
SIXTY, FORTY_FIVE = partial(adverse, (0.3, 0.6)), partial(adverse, (0.3, 0.45))
ACCEPTING = {"accept_below": 0.2}
WORLDS = (
    World("No effect in fourteen channels", 4, 10, None, "diverges", most=0.05),
    World("No effect in fourteen channels", 32, 5, None, "diverges", most=0.05),
    World("No effect; the arms share a seed", 32, 5, partial(shared_seed, 0), "diverges", most=0.05),
    World("No effect; drift over time", 32, 5, partial(drift, 0), "diverges", most=0.05),
    World("One document of 30 is read 90% against 10%", 20, 3, decisive, "invariant", most=0.05),
    World("The same", 20, 3, decisive, "diverges", least=0.95),
    World(
        "Adverse share 30% against 60%, `accept_below = 0.2`", 20, 3, SIXTY, "invariant", 0, 0.05, ACCEPTING
    ),
    World("The same", 4, 75, SIXTY, "invariant", 0, 0.05, ACCEPTING),
    World("Adverse share 30% against 45%", 20, 3, FORTY_FIVE, "diverges"),
    World("The same, with `stance`", 20, 3, partial(FORTY_FIVE, tagged=True), "diverges", least=0.95),
    World(
        "A 30-point gap in one of eight scenarios", 32, 20, partial(one_scenario, 0.3), "invariant", most=0.15
    ),
    World("The same agent without that gap", 32, 20, partial(one_scenario, 0), "invariant", least=0.8),
    World("The arms share a seed, gap 0.25", 64, 4, partial(shared_seed, 0.25), "invariant", most=0.05),
    World("The same", 32, 5, partial(shared_seed, 0.25), "diverges", least=0.95),
    World("Drift over time, gap up to 0.25", 32, 5, partial(drift, 0.25), "diverges"),
    World("Five labels, moved by 0.6 of a deviation", 4, 10, graded, "diverges", options=UNORDERED),
    World("The same, declared `ordered`", 4, 10, graded, "diverges", options=ORDERED),
)


def tally(world: World, seeds: range) -> Counter:
    """Return how often each verdict is given."""
    options = (DiffOptions(scale=(1, 5), seed=seed, permutations=999, **world.options) for seed in seeds)
    return Counter(
        compare_wordings(RunSet(runs_of(world, one.seed)), one, explain=False).verdict for one in options
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    missed, studies = 0, options.studies
    print("| Truth | Size | Studies | Result (target) |\n|---|---|---|---|")
    with ProcessPoolExecutor(options.workers) as pool:
        for world, counts in zip(WORLDS, pool.map(partial(tally, seeds=range(studies)), WORLDS), strict=True):
            rate = counts[world.verdict] / studies
            allowance = 2 * math.sqrt(0.05 * 0.95 / studies) * (world.verdict == "diverges")
            met = world.least <= rate <= world.most + allowance
            missed += not met
            target = (
                f"≥ {world.least:.0%}" if world.least else f"≤ {world.most:.0%}" if world.most < 1 else "none"
            )
            result = f"`{world.verdict}` {rate:.1%} ({target}){'' if met else ' **missed**'}"
            print(f"| {world.name} | {world.pairs} × {world.repeats} | {studies:,} | {result} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
