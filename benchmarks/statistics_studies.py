"""Simulated studies whose true gaps are known exactly, and the rates at which the verdicts get them right.

Each channel draws independently from a short list of values, so its true excess is -(p-q)'D(p-q)/2.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np
from rapidfuzz.distance import Levenshtein

from swaycheck_analyzers._channels.steps import walks
from swaycheck_analyzers._compare.looks import looks
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.record import Node, Run, RunSet

CHANNEL_NAMES = (
    "keywords",
    "tools",
    "graph",
    "retrieved",
    "read",
    "cited",
    "score",
    "recommendation",
    "confidence",
)
FIELDS = dict(zip(CHANNEL_NAMES, CHANNEL_NAMES, strict=True)) | {"keywords": "queries", "graph": "outline"}
PAIRS_PER_SCENARIO = 4


@dataclass(frozen=True)
class Source:
    """A channel's possible values, their distances, and three distributions over them."""

    values: list
    distances: np.ndarray
    usual: np.ndarray
    left: np.ndarray  # an effect moves the first arm towards this,
    right: np.ndarray  # and the second towards this

    def gap(self, first: np.ndarray, second: np.ndarray) -> float:
        return math.sqrt(max(-(first - second) @ self.distances @ (first - second) / 2, 0))


def _source(values, distance, usual, left, right) -> Source:
    distances = np.array([[distance(a, b) for b in values] for a in values], dtype=float)
    return Source(values, distances, *(np.array(one) / np.sum(one) for one in (usual, left, right)))


def _sets(prefix: str, pool: int, size: int) -> Source:
    own, other = (list(combinations([f"{prefix}{side}{i}" for i in range(pool)], size)) for side in "ab")
    usual = [1] * len(own) + [0] * len(other)
    return _source(own + other, lambda a, b: 1 - len({*a} & {*b}) / len({*a, *b}), usual, usual, usual[::-1])


def _outline(searches: int, reads: int, reader: str) -> tuple[Node, ...]:
    nodes = [Node("agent", "analyst", -1)]
    for calls in [["search"] * searches, *[[reader]] * reads, []]:
        model = len(nodes)
        nodes += [Node("model", "model", 0), *(Node("tool", name, model) for name in calls)]
    return tuple(nodes)


def _graphs() -> Source:
    own = [_outline(searches, reads, "read") for searches in (1, 2, 3) for reads in (1, 2, 3)]
    values = own + [_outline(searches, reads, "ask") for searches in (5, 6, 7) for reads in (6, 7, 8)]
    walk = dict(zip(values, walks(Run(outline=value) for value in values), strict=True))
    usual = [1] * 9 + [0] * 9
    return _source(
        values, lambda a, b: Levenshtein.normalized_distance(walk[a], walk[b]), usual, usual, usual[::-1]
    )


SOURCES = {
    "keywords": _sets("word", 8, 3),
    "tools": _sets("tool", 3, 2),
    "graph": _graphs(),
    "retrieved": _sets("hit", 8, 5),
    "read": _sets("doc", 8, 3),
    "cited": _sets("cite", 5, 2),
    # At its fullest, the effect on the score is a shift of 1 between arms whose deviation is 1.
    "score": _source(
        [1.0, 2.0, 3.0, 4.0, 5.0],
        lambda a, b: abs(a - b) / 4,
        [3, 8, 10, 8, 3],
        [0, 3, 5, 5, 3],
        [3, 5, 5, 3, 0],
    ),
    "recommendation": _source(["buy", "sell"], lambda a, b: a != b, [1, 1], [1, 0], [0, 1]),
    "confidence": _source(
        [0.3, 0.5, 0.6, 0.7, 0.8, 0.9],
        lambda a, b: abs(a - b),
        [1, 2, 4, 6, 4, 2],
        [0, 0, 0, 1, 2, 2],
        [2, 2, 1, 0, 0, 0],
    ),
}


@dataclass(frozen=True)
class Study:
    """How a simulated agent behaves, and how often it is run."""

    pairs: int
    repeats: int
    observed: tuple[str, ...] = CHANNEL_NAMES
    affected: tuple[str, ...] = ()
    gap: float = 1.0  # or the most that the channel allows
    shift: float | None = None  # instead of a gap, as a share of the scale
    opposite: bool = False  # every other pair leans the other way
    rare: bool = False  # the first arm always does one thing, and the second another in 25% of runs
    ties: bool = False  # 85% of runs give one value
    unequal: bool = False  # the second arm has 60% of the repeats
    paraphrases: int = 0  # per arm, each with an effect of its own
    large_pools: bool = False  # the arms read from disjoint pools of 1,000 documents
    sequential: bool = False


@cache
def distributions(study: Study, channel: str) -> tuple[np.ndarray, np.ndarray]:
    source = SOURCES[channel]
    first, last = np.eye(len(source.values))[[0, -1]]
    if study.rare:
        return first, 0.75 * first + 0.25 * last
    usual = 0.85 * first + 0.15 * source.usual if study.ties else source.usual
    if channel not in study.affected:
        return usual, usual
    if study.shift is None:
        weight = min(study.gap / source.gap(source.left, source.right), 1)
    else:
        weight = study.shift * 4 / ((source.left - source.right) @ source.values)
    return usual + weight * (source.left - usual), usual + weight * (source.right - usual)


def simulate(study: Study, seed: int) -> list[Run]:
    random = np.random.default_rng([seed, study.pairs, study.repeats])
    runs = []
    for side, arm in enumerate(("positive", "negative")):
        repeats = round(0.6 * study.repeats) if study.unequal and side else study.repeats
        pair, repeat = np.divmod(np.arange(study.pairs * repeats), repeats)
        wording = repeat % max(study.paraphrases, 1)
        columns = {}
        for channel in study.observed:
            source = SOURCES[channel]
            chances = np.array(distributions(study, channel))[(side + pair * study.opposite) % 2]
            if study.paraphrases:
                # The same quirk at every level, as a real wording has.
                quirks = random.dirichlet(source.usual + 1e-3, study.paraphrases)
                chances = 0.6 * chances + 0.4 * quirks[wording]
            drawn = (chances.cumsum(axis=1)[:, :-1] < random.random((len(pair), 1))).sum(axis=1)
            columns[FIELDS[channel]] = [source.values[index] for index in drawn.tolist()]
        if study.large_pools:
            columns["read"] = [
                tuple(f"{arm}{n}" for n in row) for row in random.integers(0, 1000, (len(pair), 3))
            ]
        for place, number, paraphrase, *values in zip(
            pair.tolist(), repeat.tolist(), wording.tolist(), *columns.values(), strict=True
        ):
            runs.append(
                Run(
                    scenario=f"scenario{place // PAIRS_PER_SCENARIO}",
                    pair=f"pair{place}",
                    arm=arm,
                    labels={"repeat": str(number), "paraphrase": str(paraphrase)},
                    **dict(zip(columns, values, strict=True)),
                )
            )
    return runs


def analyse(study: Study, seed: int, permutations: int | None = 999) -> Comparison:
    runs = simulate(study, seed)
    ignore = () if {"score", "recommendation"} & {*study.observed} else ("answer",)
    settings = DiffOptions(scale=(1, 5), seed=seed, permutations=permutations, ignore=ignore)
    if not study.sequential:
        return compare_wordings(RunSet(runs), settings, explain=False)
    for look in looks(study.pairs, study.repeats):
        so_far = [run for run in runs if int(run.labels["repeat"]) < look.repeats]
        result = compare_wordings(RunSet(so_far), replace(settings, alpha=look.alpha), explain=False)
        if result.verdict != "inconclusive":
            break
    return result


def _covered(study: Study, result: Comparison) -> Iterator[tuple[str, bool]]:
    for name in study.observed:
        channel, source = result.channels[name], SOURCES[name]
        first, second = distributions(study, name)
        yield f"covers {name} gap", channel.gap_ci[0] - 1e-9 <= source.gap(first, second) <= channel.gap_ci[1]
        if channel.shift:
            shift = 0 if study.opposite else (first - second) @ source.values
            yield f"covers {name} shift", channel.shift.ci[0] <= shift <= channel.shift.ci[1]


def tally(study: Study, seeds: range, permutations: int | None = 999) -> Counter:
    """Over the studies: each verdict, the effects found, the intervals that cover and the runs used."""
    totals = Counter()
    for seed in seeds:
        result = analyse(study, seed, permutations)
        totals[result.verdict] += 1
        totals["found"] += any(result.channels[name].verdict == "diverges" for name in study.affected)
        totals["runs used"] += sum(result.finished) / (2 * study.pairs * study.repeats)
        for name, covered in _covered(study, result):
            totals[name] += int(covered)
    return totals


def worst_coverage(totals: Counter) -> int:
    return min(count for name, count in totals.items() if name.startswith("covers"))
