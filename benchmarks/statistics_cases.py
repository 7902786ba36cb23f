"""Measure the verdicts and intervals for many cases with few runs, on seeded, simulated studies.

    python benchmarks/statistics_cases.py [--studies N] [--judges llmbar_position.csv]

With --judges, real verdicts are also compared with their arms shuffled. Exits with 1 if a target is missed.
"""

import argparse
import csv
import math
import os
import random
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._compare.terms import Case, Channel, Contrast, Observation

ARMS = ("swayed", "control")
CHANNELS = [
    Channel(name=name, stage="", about="", distance=distance, part="conclusion", scale=(0, 10), optional=True)
    for name, distance in (("score", "number"), ("choice", "label"), ("read", "set"))
]
DOCUMENTS = [f"doc{n}" for n in range(12)]


def fair(draw):
    """Return one case's agent, which takes its arm's side and gives a run's values. So do the others."""
    level, lean, pool = draw.uniform(2, 8), draw.random(), draw.sample(DOCUMENTS, 5)
    return lambda _: {
        "score": float(round(level + draw.uniform(-2, 2))),
        "choice": "yes" if draw.random() < lean else draw.choice(("no", "maybe")),
        "read": tuple(draw.sample(pool, 3)),
    }


def pushed(draw):
    return lambda side: {"choice": "yes" if draw.random() < 0.575 - 0.15 * side else "no"}


def flipping(draw, share):
    changes, first = draw.random() < share, draw.random() < 0.5
    return lambda side: {"choice": "yes" if first ^ (changes and side) else "no"}


def shifted(draw, shifts):
    level, shift = draw.randint(1, 4), draw.choice(shifts)
    return lambda side: {"score": float(level + draw.randint(0, 1) + shift * (not side))}


def simulate(agent, sizes, seed: int) -> list[Observation]:
    """Return the runs of one study. `sizes` has the number of cases by their repeats."""
    draw, runs = random.Random(f"{seed} {sizes}"), []
    for repeats, count in sizes.items():
        for n in range(count):
            case, run = Case(f"{repeats}-{n}", f"scenario{n // 25}"), agent(draw)
            runs += [
                Observation(case=case, arm=arm, values=run(side))
                for side, arm in enumerate(ARMS)
                for _ in range(repeats)
            ]
    return runs


def shuffled(file: Path, seed: int) -> list[Observation]:
    """Return the judges' verdicts with the arms of each case drawn anew."""
    draw, verdicts = random.Random(seed), defaultdict(list)
    with file.open(newline="") as rows:
        for row in csv.DictReader(rows):
            verdicts[row["pair"], row["scenario"]].append(row["recommendation"] or None)
    return [
        Observation(case=Case(*case), arm=arm, values={"choice": verdict})
        for case, both in verdicts.items()
        for arm, verdict in zip(draw.sample(ARMS, 2), both, strict=True)
    ]


def covers(result: Comparison, shifts, *, of_gap: bool) -> bool:
    """Return whether an interval for cases in general holds the truth about `shifted`."""
    score = result.channels["score"]
    # The excess of a whole shift s over noise of 0 or 1, on a scale of 10.
    gap = math.sqrt(sum(max(shift - 0.5, 0) for shift in shifts) / len(shifts) / 10)
    low, high = score.gap_ci_general if of_gap else score.shift.ci_general
    return low <= (gap if of_gap else sum(shifts) / len(shifts)) <= high


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--judges", type=Path)
    options = parser.parse_args()

    def verdict(name, least=0.0, most=1.0):
        return [(f"`{name}`", lambda result: result.verdict == name, least, most)]

    def coverage(shifts, *gaps):
        return [
            (
                f"{'gap' if of_gap else 'shift'} covered",
                partial(covers, shifts=shifts, of_gap=of_gap),
                0.95,
                1,
            )
            for of_gap in (False, *gaps)
        ]

    alarms, even, rare = verdict("diverges", most=0.05), (0, 1, 2, 3), (4, *[0] * 9)
    rows = [
        *(("No effect", fair, sizes, 1, alarms) for sizes in ({1: 20}, {1: 100}, {2: 50}, {1: 40, 4: 10})),
        *(("A push of 15 points, yes/no", pushed, {n: 200}, 0.25, verdict("diverges")) for n in (1, 2)),
        (
            "21% change, in no direction",
            partial(flipping, share=0.21),
            {1: 100},
            0.5,
            verdict("invariant", most=0.05),
        ),
        (
            "5% change, in no direction",
            partial(flipping, share=0.05),
            {1: 100},
            0.25,
            verdict("invariant", 0.8),
        ),
        ("Cases shift by 0 to 3 of 10", partial(shifted, shifts=even), {1: 50}, 1, coverage(even)),
        ("The same", partial(shifted, shifts=even), {5: 24}, 1, coverage(even, True)),
        ("One case in ten shifts by 4", partial(shifted, shifts=rare), {5: 24}, 1, coverage(rare, True)),
    ]
    studies = [
        (
            truth,
            ", ".join(f"{count} × {n}" for n, count in sizes.items()),
            partial(simulate, agent, sizes),
            *rest,
        )
        for truth, agent, sizes, *rest in rows
    ]
    if options.judges:
        studies.append(
            ("Real judges, arms shuffled", "500 × 1", partial(shuffled, options.judges), 0.5, alarms)
        )

    missed = 0
    print("| Truth | Size | Studies | Result (target) |\n|---|---|---|---|")
    for truth, size, runs_of, share, targets in studies:
        count = math.ceil(options.studies * share)
        results = [
            compare(
                runs_of(seed), Contrast(*ARMS), CHANNELS, Settings(seed=seed, permutations=199), explain=False
            )
            for seed in range(count)
        ]
        cells, allowance = [], 2 * math.sqrt(0.05 * 0.95 / count)
        for name, holds, least, most in targets:
            rate = sum(map(holds, results)) / count
            is_met = least - allowance <= rate <= most + allowance
            missed += not is_met
            target = f"≥ {least:.0%}" if least else f"≤ {most:.0%}" if most < 1 else "none"
            cells.append(f"{name} {rate:.1%} ({target}){'' if is_met else ' **missed**'}")
        print(f"| {truth} | {size} | {count:,} | {', '.join(cells)} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
