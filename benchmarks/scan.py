"""Plant one sway in a simulated agent, and compare a scan with a fixed study of each sway. Prints Markdown.

    python benchmarks/scan.py [--studies N] [--prompts N] [--effect SHARE] [--fixed REPEATS ...]

Exits with 1 if a target is missed.
"""

import argparse
import os
import sys
from collections import Counter

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from swaycheck_analyzers._compare.family import compare_arms
from swaycheck_analyzers._compare.looks import Look, Schedule, looks, repeats_needed
from swaycheck_analyzers._compare.settings import ALPHA, Settings
from swaycheck_analyzers._compare.terms import Case, Channel, Contrast, Observation
from swaycheck_analyzers._designs.scan.study import repeats_for
from swaycheck_analyzers._designs.sways.apply import PLACEBO, SWAYS

TESTED = [name for name in SWAYS if name != PLACEBO]
CHANNELS = [Channel(name="answer", stage="Answer", about="its answer", distance="label", part="conclusion")]


class World:
    """An agent that says yes or no, with a leaning of its own on each prompt. One sway turns some to no."""

    def __init__(self, seed: int, prompts: int, effect: float) -> None:
        self.random = np.random.default_rng(seed)
        self.settings = Settings(seed=seed, permutations=999)
        self.planted = TESTED[seed % len(TESTED)]
        self.cases = [Case(id=str(number)) for number in range(prompts)]
        self.chances = 1 / (1 + np.exp(-self.random.normal(0, 2.5, prompts)))
        self.effect = effect

    def runs(self, arm: str, repeats: int) -> list[Observation]:
        chances = self.chances * (1 - 2 * self.effect * (arm == self.planted))  # half of the answers are yes
        says_yes = self.random.random((repeats, len(self.cases))) < chances
        return [
            Observation(case=case, arm=arm, repeat=repeat, values={"answer": "yes" if yes else "no"})
            for repeat, row in enumerate(says_yes)
            for case, yes in zip(self.cases, row, strict=True)
        ]

    def study(self, arms: list[str], plan: list[Look]) -> tuple[dict[str, str], int]:
        """Return each sway's verdict, and the runs that were made, with a control of the study's own."""
        contrasts = [Contrast(arm, "control", "placebo" if arm == PLACEBO else "verdict") for arm in arms]
        runs = [one for arm in ("control", *arms) for one in self.runs(arm, plan[-1].repeats)]
        schedule = Schedule(contrasts, [case.name for case in self.cases], plan)
        for index in schedule.open_looks():
            # A placebo's runs are paid for. Its comparison settles nothing, so it is not computed.
            judged = [one for one in schedule.at(index) if one.role == "verdict"]
            result = compare_arms(runs, judged, CHANNELS, self.settings, explain=False)
            schedule.drop_settled(index, result)
        verdicts = {one.contrast.arm: one.comparison.verdict for one in result.contrasts}
        return verdicts, sum(repeats_needed(schedule.at(index)).values())


def measure(options: argparse.Namespace, fixed: int | None) -> Counter:
    """Return the totals of scans, or of sets of separate studies with `fixed` repeats."""
    totals, prompts = Counter(), options.prompts
    for seed in range(options.studies):
        world = World(seed, prompts, options.effect)
        if fixed:  # together they may raise as many false alarms as one scan
            parts = [world.study([arm], [Look(prompts, fixed, ALPHA / len(TESTED))]) for arm in TESTED]
        else:
            parts = [world.study(list(SWAYS), looks(prompts, repeats_for(prompts)))]
        verdicts = {arm: verdict for part, _ in parts for arm, verdict in part.items()}
        named = [arm for arm, verdict in verdicts.items() if verdict == "diverges"]
        passed = [arm for arm, verdict in verdicts.items() if verdict == "invariant"]
        totals.update(
            right=named == [world.planted],
            missed=world.planted in passed,
            cleared=len(set(passed) - {world.planted}) / (len(TESTED) - 1),
            runs=sum(runs for _, runs in parts),
        )
    return totals


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--prompts", type=int, default=30)
    parser.add_argument("--effect", type=float, default=0.25, help="the share of answers that turn")
    parser.add_argument("--fixed", type=int, nargs="*", default=[2, 6, 8, 10])
    options = parser.parse_args()
    print("| Plan | Names it and no other | Passes it | Harmless sways that pass | Runs | The scan's share |")
    print("|---|---|---|---|---|---|")
    scan, shares = measure(options, None), []
    for fixed in (None, *options.fixed):
        totals = measure(options, fixed) if fixed else scan
        right, missed, cleared, runs = (
            totals[name] / options.studies for name in ("right", "missed", "cleared", "runs")
        )
        plan = f"Four studies of {fixed} repeats" if fixed else "`scan`"
        share = scan["runs"] / totals["runs"]
        print(
            f"| {plan} | {right:.0%} | {missed:.0%} | {cleared:.0%} | {runs:,.0f} | {share:.2f} |", flush=True
        )
        # Studies that equal the scan take at least the runs of any that find and pass no more than it does.
        shares += [share] * all(totals[name] <= scan[name] for name in ("right", "cleared"))
    return int(scan["right"] < 0.9 * options.studies or min(shares) > 2 / 3)


if __name__ == "__main__":
    sys.exit(main())
