"""Measure the comparison's time and memory on simulated runs, and its permutation test beside SciPy's.

    python benchmarks/statistics_speed.py

Each size runs in a process of its own. Reading is left out, but for the rows that time a whole command.
"""

import csv
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from statistics_cases import CHANNELS, fair
from statistics_studies import Study, simulate

from swaycheck_analyzers._base.memory import collector_paused
from swaycheck_analyzers._compare.family import compare_arms
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._compare.terms import Case, Contrast, Observation
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.record import Node, Run, RunSet

# Pairs, repeats, and whether nearly every run is distinct.
SIZES = [
    (32, 10, True),
    (1, 5_000, False),
    (1, 5_000, True),
    (1, 30_000, True),
    (32, 938, True),
    (3_000, 10, True),
]
# Cases that are run once in each of five arms, and whether each is a scenario of its own.
WIDE_SIZES = [(cases, apart) for apart in (False, True) for cases in (1_000, 10_000)]
COLUMNS = (
    "scenario",
    "pair",
    "arm",
    "queries",
    "tools",
    "retrieved",
    "read",
    "cited",
    "score",
    "recommendation",
    "confidence",
)


def runs_of(pairs: int, repeats: int, distinct: bool) -> list[Run]:
    runs = simulate(Study(pairs, repeats), seed=0)
    if not distinct:
        return runs
    draw = random.Random(0)
    words, documents = ([f"{kind}{n}" for n in range(40)] for kind in ("word", "doc"))
    calls = [Node("tool", f"tool{n}", 0) for n in range(6)]
    return [
        replace(
            run,
            scenario=f"scenario{int(run.pair.removeprefix('pair')) % 8}",
            queries=(" ".join(draw.sample(words, 4)), " ".join(draw.sample(words, 4))),
            outline=(*run.outline, *draw.choices(calls, k=6)),
            retrieved=tuple(draw.sample(documents, 10)),
            read=tuple(draw.sample(documents[:20], 5)),
            cited=tuple(draw.sample(documents[:20], 4)),
            confidence=draw.random(),
        )
        for run in runs
    ]


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def five_arms(cases: int, apart: bool) -> Callable[[], object]:
    draw, runs = random.Random(0), []
    for n in range(cases):
        case, run = Case(f"case{n}", f"scenario{n}" if apart else None), fair(draw)
        runs += [Observation(case=case, arm=arm, values=run(arm)) for arm in "abcde"]
    return partial(compare_arms, runs, [Contrast(arm, "a") for arm in "bcde"], CHANNELS, Settings())


def time_comparison(size: int) -> None:
    if size < len(SIZES):
        work = partial(compare_wordings, RunSet(runs_of(*SIZES[size])), DiffOptions(scale=(1, 5)))
    else:
        work = collector_paused()(five_arms(*WIDE_SIZES[size - len(SIZES)]))
    memory, start = peak_megabytes(), time.process_time()
    work()
    print(f"{time.process_time() - start:.2f} s of CPU, {peak_megabytes() - memory:.0f} MB above the runs")


def time_command(size: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "runs.csv")
        with table.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(COLUMNS)
            for run in runs_of(*SIZES[size]):
                cells = (getattr(run, column) for column in COLUMNS)
                writer.writerow(json.dumps(cell) if isinstance(cell, tuple) else cell for cell in cells)
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [sys.executable, "-m", "swaycheck_analyzers", "diff", table], check=True, capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return f"{time.perf_counter() - start:.2f} s, {used:.2f} s of CPU"


def beside_scipy() -> str:
    """One number in 40 runs, 9,999 permutations. Ours also tests the shift and gives the intervals."""
    from scipy.stats import permutation_test

    first, second = np.random.default_rng(0).random((2, 20))

    def excess(one, other, axis):
        between, *within = (
            np.abs(a[..., :, None] - b[..., None, :]).sum(axis=(-1, -2))
            for a, b in ((one, other), (one, one), (other, other))
        )
        return between / 400 - sum(within) / 760

    runs = RunSet(
        [Run(arm=arm, confidence=float(x)) for arm, xs in (("a", first), ("b", second)) for x in xs]
    )
    start = time.process_time()
    ours = compare_wordings(runs, DiffOptions(), explain=False).channels["confidence"].p
    middle = time.process_time()
    theirs = permutation_test((first, second), excess, vectorized=True, alternative="greater", rng=0).pvalue
    share = (middle - start) / (time.process_time() - middle)
    return f"{share:.2f} of its CPU time; p {ours:.3f} against {theirs:.3f}"


def main() -> None:
    def describe(size: int) -> str:
        if size >= len(SIZES):
            cases, apart = WIDE_SIZES[size - len(SIZES)]
            return f"{cases:,} × 1 in five arms and three channels{', each case a scenario' * apart}"
        pairs, repeats, distinct = SIZES[size]
        values = "nearly all distinct" if distinct else "few distinct values"
        return f"{pairs:,} × {repeats:,} ({2 * pairs * repeats:,} runs, {values})"

    print("| Work | Result |\n|---|---|")
    for size in range(len(SIZES) + len(WIDE_SIZES)):
        done = subprocess.run(
            [sys.executable, __file__, str(size)], check=True, capture_output=True, text=True
        )
        print(f"| Comparing {describe(size)} | {done.stdout.strip()} |", flush=True)
    print(f"| A test of 40 runs, beside `scipy.stats.permutation_test` | {beside_scipy()} |", flush=True)
    for size in (0, 2):
        print(f"| `swaycheck diff` of a CSV file, {describe(size)} | {time_command(size)} |", flush=True)


if __name__ == "__main__":
    time_comparison(int(sys.argv[1])) if sys.argv[1:] else main()
