"""A typical run of each arm, aligned step by step."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

import numpy as np
from rapidfuzz.distance import Levenshtein

from swaycheck_analyzers._compare.graphs import shape_of
from swaycheck_analyzers._compare.result import AlignedRow, OutlineStep, TypicalRun, TypicalRuns
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._read.runs.record import Node, Run
from swaycheck_analyzers._stats.distances import Measure
from swaycheck_analyzers._stats.estimates import Excess
from swaycheck_analyzers._stats.layout import Ints

_MOST_CANDIDATES = 200
_MOST_ROWS = 80


def typical_runs(
    sample: Sample, measures: Mapping[str, Measure], excesses: Iterable[Excess]
) -> tuple[TypicalRuns, dict[str, str]]:
    """Each arm's medoid in the pair whose arms differ most, and the titles of what the two cite."""
    layout = sample.layout
    pair = int(np.argmax(np.round(sum((excess.value for excess in excesses), np.zeros(layout.pairs)), 9)))
    first, second = (
        sample.runs[_medoid(np.flatnonzero((layout.pair == pair) & arm), measures.values())]
        for arm in (layout.first, ~layout.first)
    )
    rows = align(first.outline, second.outline) if first.outline and second.outline else []
    typical = TypicalRuns(
        pair=sample.pairs[pair].label or sample.pairs[pair].scenario,
        runs=(_summary(first), _summary(second)),
        rows=tuple(rows[:_MOST_ROWS]),
        rows_left_out=max(len(rows) - _MOST_ROWS, 0),
    )
    titles = {
        item: run.titles[item] for run in (first, second) for item in run.cited or () if item in run.titles
    }
    return typical, titles


def _medoid(runs: Ints, measures: Iterable[Measure]) -> int:
    runs = runs[:: -(-len(runs) // _MOST_CANDIDATES)]
    remoteness = np.zeros(len(runs))
    for measure in measures:
        seen = measure.codes[runs] >= 0
        if seen.any():
            remoteness[seen] += measure.among(runs[seen]).mean(axis=1)
            remoteness[~seen] += seen.mean()
    return int(runs[np.argmin(remoteness.round(9))])


def align(first: Sequence[Node], second: Sequence[Node]) -> list[AlignedRow]:
    """Two outlines side by side, by the fewest edits."""
    one, other = _steps(first), _steps(second)
    symbols: dict[tuple[str, str], int] = {}
    left, right = (
        [symbols.setdefault((kind, name), len(symbols)) for kind, name, _ in shape_of(outline)]
        for outline in (first, second)
    )
    return [
        AlignedRow(
            steps=(a, b), differs=edit.tag != "equal" or a is None or b is None or a.detail != b.detail
        )
        for edit in Levenshtein.opcodes(left, right)
        for a, b in zip_longest(one[edit.src_start : edit.src_end], other[edit.dest_start : edit.dest_end])
    ]


def _steps(outline: Sequence[Node]) -> list[OutlineStep]:
    steps: list[OutlineStep] = []
    for node in outline:
        depth = steps[node.parent].depth + 1 if 0 <= node.parent < len(steps) else 0
        steps.append(OutlineStep(kind=node.kind, name=node.name, depth=depth, detail=node.detail))
    return steps


def _summary(run: Run) -> TypicalRun:
    return TypicalRun(
        trace_id=run.trace_id,
        prompt=run.prompt,
        queries=run.queries or (),
        cited=run.cited or (),
        score=run.score,
        recommendation=run.recommendation,
        confidence=run.confidence,
        answer_excerpt=run.answer_excerpt,
    )
