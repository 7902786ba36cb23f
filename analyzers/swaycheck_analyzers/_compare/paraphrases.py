"""The effect of merely paraphrasing an arm's text, to set beside the effect of the arm."""

from collections.abc import Iterator, Mapping

import numpy as np

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._compare.measures import Measured
from swaycheck_analyzers._compare.result import Paraphrases
from swaycheck_analyzers._compare.sample import LEAST_PARAPHRASES, Sample, count_paraphrases
from swaycheck_analyzers._compare.settings import Nouns
from swaycheck_analyzers._stats.distances import Measure, encode
from swaycheck_analyzers._stats.layout import Ints

_MOST_RUNS = 200  # per arm of a case


def summarise_paraphrases(sample: Sample, measured: Mapping[str, Measured]) -> Paraphrases | None:
    """Return each channel's gap between paraphrases of one arm, or None if no arm has several."""
    counts = [count for case in sample.cases for count in count_paraphrases(case)]
    if max(counts) == 1:
        return None
    paraphrase, _ = encode(one.paraphrase or "" for one in sample.observations)
    cells = np.split(np.arange(len(paraphrase)), np.flatnonzero(np.diff(sample.layout.cell)) + 1)
    gaps = {}
    for name, one in measured.items():
        excesses = [excess for runs in cells if (excess := _excess(one.tested, runs, paraphrase)) is not None]
        if excesses:
            gaps[name] = max(round(sum(excesses) / len(excesses), 14), 0) ** 0.5
    return Paraphrases(per_arm=min(counts), permuted_whole=min(counts) >= LEAST_PARAPHRASES, gaps=gaps)


def paraphrase_notices(paraphrases: Paraphrases | None, nouns: Nouns) -> Iterator[Notice]:
    """Warn where the paraphrases are too few to speak of more than the texts that were tried."""
    if paraphrases and not paraphrases.permuted_whole:
        message = (
            f"An arm has only {counted(paraphrases.per_arm, 'paraphrase')}, so a difference shows that these "
            f"{nouns.change}s differ, not that direction is the cause. That takes {LEAST_PARAPHRASES} or "
            "more paraphrases per arm."
        )
        yield Notice("few_paraphrases", message)


def _excess(measure: Measure, runs: Ints, paraphrase: Ints) -> float | None:
    """Return the mean distance across paraphrases, less that between repeats of one, among some runs."""
    runs = runs[measure.codes[runs] >= 0]
    runs = runs[:: len(runs) // _MOST_RUNS + 1]
    same = paraphrase[runs, None] == paraphrase[runs]
    repeats = same.sum() - len(runs)
    if not repeats or same.all():
        return None
    distances = measure.among(runs)
    return float(distances[~same].mean() - distances[same].sum() / repeats)
