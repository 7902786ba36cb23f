"""The effect of mere rewording, to set beside the effect of direction."""

from collections.abc import Iterator, Mapping

import numpy as np

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._compare.result import Paraphrases
from swaycheck_analyzers._compare.sample import LEAST_PARAPHRASES, Sample, paraphrases_of
from swaycheck_analyzers._stats.distances import Measure, encode
from swaycheck_analyzers._stats.layout import Ints

_MOST_RUNS = 200  # per arm of a pair


def summarise_paraphrases(sample: Sample, measures: Mapping[str, Measure]) -> Paraphrases | None:
    counts = [count for pair in sample.pairs for count in paraphrases_of(pair)]
    if max(counts) == 1:
        return None
    layout = sample.layout
    wording, _ = encode(run.labels.get("paraphrase", "") for run in sample.runs)
    cells = np.split(np.arange(len(sample.runs)), np.flatnonzero(np.diff(layout.cell)) + 1)
    rewording = {}
    for name, measure in measures.items():
        if excesses := [excess for runs in cells if (excess := _excess(measure, runs, wording)) is not None]:
            rewording[name] = max(round(sum(excesses) / len(excesses), 14), 0) ** 0.5
    return Paraphrases(
        per_arm=min(counts),
        claim="direction" if min(counts) >= LEAST_PARAPHRASES else "wordings",
        rewording=rewording,
    )


def paraphrase_notices(paraphrases: Paraphrases | None) -> Iterator[Notice]:
    if paraphrases and paraphrases.claim == "wordings":
        message = (
            f"An arm has only {paraphrases.per_arm} wording{'s' * (paraphrases.per_arm > 1)}, so a "
            "difference shows that these wordings differ, not that direction is the cause. That takes "
            f"{LEAST_PARAPHRASES} or more paraphrases per arm."
        )
        yield Notice("few_paraphrases", message)


def _excess(measure: Measure, runs: Ints, wording: Ints) -> float | None:
    """In one arm of a pair: the mean distance across paraphrases, less that between repeats of one."""
    runs = runs[measure.codes[runs] >= 0]
    runs = runs[:: len(runs) // _MOST_RUNS + 1]
    same = wording[runs, None] == wording[runs]
    repeats = same.sum() - len(runs)
    if not repeats or same.all():
        return None
    distances = measure.among(runs)
    return float(distances[~same].mean() - distances[same].sum() / repeats)
