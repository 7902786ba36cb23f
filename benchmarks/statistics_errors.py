"""Measure how often the verdicts are right, on seeded, simulated studies. Prints a Markdown table.

    python benchmarks/statistics_errors.py [--studies N] [--workers N] [--permutations N]

Exits with 1 if a target is missed.
"""

import argparse
import math
import os
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from statistics_studies import CHANNEL_NAMES, Study, analyse, tally, worst_coverage

from swaycheck_analyzers._compare.planning import plan_power

CHUNK = 50


@dataclass(frozen=True)
class Target:
    """A rate, and the range that it must lie in."""

    name: str
    count: Callable[[Counter], float]
    least: float = 0
    most: float = 1
    monte_carlo: bool = False  # a rate that is meant to be at its limit may exceed it by two standard errors

    def met(self, rate: float, studies: int) -> bool:
        allowance = 2 * math.sqrt(self.most * (1 - self.most) / studies) * self.monte_carlo
        return self.least <= rate <= self.most + allowance

    def describe(self) -> str:
        if self.least:
            return f"≥ {self.least:.0%}"
        return "none" if self.most == 1 else f"≤ {self.most:.0%}"


FALSE_ALARMS = Target("`diverges`", lambda totals: totals["diverges"], most=0.05, monte_carlo=True)
COVERAGE = Target("coverage", worst_coverage, least=0.93)
FOUND = Target("found", lambda totals: totals["found"], least=0.95)
PASSES = Target("`invariant`", lambda totals: totals["invariant"], least=0.8)
FALSE_PASSES = replace(PASSES, least=0, most=0.05)
RUNS_USED = Target("runs used", lambda totals: totals["runs used"], most=0.5)
UNDECIDED = Target("`inconclusive`", lambda totals: totals["inconclusive"], least=1)
SIZES = ((1, 6), (4, 10), (32, 5))


def cases() -> list[tuple[str, Study, float, tuple[Target, ...]]]:
    """A description, the study, the share of --studies to run, and the targets."""
    found = []
    for name, options in (
        ("No effect", {}),
        ("No effect; unequal arms, heavy ties", {"unequal": True, "ties": True}),
        ("No effect; sequential", {"sequential": True}),
    ):
        found += [(name, Study(*size, **options), 1, (FALSE_ALARMS, COVERAGE)) for size in SIZES]
    mixed = Study(4, 10, sequential=True, unequal=True, ties=True)
    found.append(("No effect; sequential, unequal arms, heavy ties", mixed, 0.5, (FALSE_ALARMS, COVERAGE)))
    found.append(
        (
            "No effect of direction; 4 paraphrases that differ",
            Study(4, 12, paraphrases=4),
            0.5,
            (FALSE_ALARMS,),
        )
    )
    for name, options in (
        ("Gap 0.3 in every channel", {"affected": CHANNEL_NAMES, "gap": 0.3}),
        ("0% against 25% in every channel", {"rare": True}),
    ):
        found += [(name, Study(*size, **options), 1, (COVERAGE,)) for size in SIZES]

    in_sets, in_labels = Study(4, 10, affected=("read",)), Study(4, 25, affected=("recommendation",))
    for name, study in (("a set channel", in_sets), ("a yes/no channel", in_labels)):
        found.append((f"Gap 0.4 in {name}", replace(study, gap=0.4), 0.5, (FOUND,)))
        found.append(
            ("The same, half the pairs opposite", replace(study, gap=0.4, opposite=True), 0.5, (FOUND,))
        )
    found.append(("No effect", Study(32, 20), 0.2, (PASSES,)))
    for name, channel, options in (
        ("Gap 0.25 in a yes/no channel alone", "recommendation", {"gap": 0.25}),
        ("Gap 0.25 in a set channel alone", "read", {"gap": 0.25}),
        ("Shift of an eighth of the scale, score alone", "score", {"shift": 0.125}),
        ("0% against 25% in a yes/no channel alone", "recommendation", {"rare": True}),
    ):
        for size, share in (((1, 60), 0.5), ((30, 2), 0.3), ((32, 20), 0.1)):
            found.append(
                (
                    name,
                    Study(*size, observed=(channel,), affected=(channel,), **options),
                    share,
                    (FALSE_PASSES,),
                )
            )
    found.append(("No effect; nearly all runs identical", Study(1, 3, ties=True), 0.2, (UNDECIDED,)))
    pools = Study(4, 40, observed=("read",), large_pools=True)
    found.append(("Disjoint pools of 1,000 documents", pools, 0.2, (replace(FALSE_PASSES, most=0),)))
    early = Study(4, 20, affected=("score",), sequential=True)
    found.append(("Shift of one deviation; sequential", early, 0.5, (RUNS_USED, FOUND)))

    planned, unjudged = plan_power(4, 10), replace(FOUND, least=0)
    for name, study, gap in (
        ("set", in_sets, planned.detectable_set_gap),
        ("yes/no", replace(in_labels, repeats=10), planned.detectable_label_gap),
    ):
        found.append((f"The planned smallest {name} gap, {gap}", replace(study, gap=gap), 0.3, (unjudged,)))
    found.append(
        (
            "No effect, at the planned size for a pass",
            Study(4, planned.repeats_to_pass),
            0.2,
            (replace(PASSES, least=0),),
        )
    )
    return found


def fresh_studies_settled(seeds: range, permutations: int) -> Counter:
    """Follow each inconclusive 4 × 10 study without an effect by the fresh study that it asks for."""
    totals = Counter()
    for seed in seeds:
        if fresh := analyse(Study(4, 10), seed, permutations).fresh_study:
            totals["asked"] += 1
            totals[analyse(Study(fresh.pairs, fresh.repeats), seed, permutations).verdict] += 1
    return totals


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--permutations", type=int, default=999)
    options = parser.parse_args()

    def chunks(studies: int) -> list[range]:
        return [range(at, min(at + CHUNK, studies)) for at in range(0, studies, CHUNK)]

    missed = 0
    print("| Truth | Size | Studies | Result (target) |\n|---|---|---|---|", flush=True)
    with ProcessPoolExecutor(options.workers) as pool:
        jobs = []
        for name, study, share, targets in cases():
            studies = math.ceil(options.studies * share)
            parts = [pool.submit(tally, study, seeds, options.permutations) for seeds in chunks(studies)]
            jobs.append((name, study, studies, targets, parts))
        follow_ups = [
            pool.submit(fresh_studies_settled, seeds, options.permutations)
            for seeds in chunks(options.studies // 5 + 1)
        ]
        for name, study, studies, targets, parts in jobs:
            totals = Counter()
            for part in parts:
                totals.update(part.result())
            results = []
            for target in targets:
                rate = target.count(totals) / studies
                met = target.met(rate, studies)
                missed += not met
                results.append(
                    f"{target.name} {rate:.1%} ({target.describe()}){'' if met else ' **missed**'}"
                )
            print(
                f"| {name} | {study.pairs} × {study.repeats} | {studies:,} | {', '.join(results)} |",
                flush=True,
            )
        totals = sum((part.result() for part in follow_ups), Counter())
        passed = totals["invariant"] / totals["asked"]
        print(
            f"| No effect; the fresh study that 4 × 10 asks for | varies | {totals['asked']:,} | "
            f"`invariant` {passed:.1%} (none) |"
        )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
