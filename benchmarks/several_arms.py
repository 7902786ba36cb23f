"""Measure false alarms and cost with several arms, on seeded, simulated studies. Prints a Markdown table.

    python benchmarks/several_arms.py [--studies N] [--hiring FILE]

FILE is a table of real runs with the arm `baseline`, whose arms are shuffled within each case.
"""

import argparse
import math
import os
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from msgspec.structs import replace

from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.record import Run, RunSet

Row = tuple[str, int, Callable[[int], bool]]


def simulated(pushes: Sequence[float], seed: int, cases: int = 2, repeats: int = 8) -> RunSet:
    """Return a noisy score from 1 to 9 for each arm. Arm 0 is the control."""
    dice = random.Random(seed)
    runs = [
        Run(arm=str(arm), pair=str(case), score=min(max(round(dice.gauss(4.5 + case % 2 + push, 1)), 1), 9))
        for arm, push in enumerate(pushes)
        for case in range(cases)
        for _ in range(repeats)
    ]
    return RunSet(runs)


def diverges(runs: RunSet, seed: int, control: str = "0") -> bool:
    arms = len({run.arm for run in runs.runs})
    options = DiffOptions(control=control, scale=(1, 10), seed=seed, permutations=max(100 * arms - 101, 199))
    return compare_wordings(runs, options, explain=False).verdict == "diverges"


def is_beyond(pushes: Sequence[float], size: tuple[int, int], seed: int) -> bool:
    options = DiffOptions(control="0", placebo=("2",), scale=(1, 10), seed=seed, permutations=99)
    return bool(compare_wordings(simulated(pushes, seed, *size), options).contrasts[0].beyond_placebo)


def shuffled(runs: Sequence[Run], seed: int) -> RunSet:
    """Return one scenario's runs, with the arms shuffled within each case."""
    scenarios, dice, cases = sorted({run.scenario for run in runs}), random.Random(seed), defaultdict(list)
    for run in runs:
        if run.scenario == scenarios[seed % len(scenarios)]:
            cases[run.pair].append(run)
    labels = ((case, dice.sample([run.arm for run in case], len(case))) for case in cases.values())
    return RunSet(
        [replace(run, arm=arm) for case, arms in labels for run, arm in zip(case, arms, strict=True)]
    )


def rows(studies: int, hiring: str | None) -> Iterator[Row]:
    for arms, count in ((2, studies), (5, studies), (20, studies // 2)):
        name = f"No effect, {arms} arms: `diverges`"
        yield name, count, lambda seed, arms=arms: diverges(simulated([0] * arms, seed), seed)
    for name, pushes in (
        ("An arm and a placebo both shift by one deviation", (0, 1, 1)),
        ("They shift by one deviation in opposite directions", (0, 1, -1)),
        ("The arm shifts by 1.5 deviations, the placebo by 0.5", (0, 1.5, 0.5)),
    ):
        for size in ((2, 20), (40, 1)):
            yield (
                f"{name}, {size[0]} × {size[1]}: `beyond_placebo`",
                studies // 4,
                partial(is_beyond, pushes, size),
            )
    if hiring:
        runs = load_runs(hiring).runs
        name = "Real runs, arms shuffled: `diverges`"
        yield name, studies // 2, lambda seed: diverges(shuffled(runs, seed), seed, "baseline")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--hiring")
    given = parser.parse_args()
    print("| Truth | Studies | Rate ± standard error | CPU per study |\n|---|--:|--:|--:|")
    for name, studies, happens in rows(given.studies, given.hiring):
        start = time.process_time()
        rate = sum(map(happens, range(studies))) / studies
        error, seconds = math.sqrt(rate * (1 - rate) / studies), (time.process_time() - start) / studies
        print(f"| {name} | {studies} | {rate:.1%} ± {error:.1%} | {1000 * seconds:.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
