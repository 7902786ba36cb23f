"""What illustrates a verdict and decides nothing: leaning items, typical runs, and where runs came from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from swaycheck_analyzers._compare.measures import Measured, View
from swaycheck_analyzers._compare.outlines import merge_graphs
from swaycheck_analyzers._compare.result import Comparison, Lean, Opposite, Origin, TypicalRuns, Unsupported
from swaycheck_analyzers._compare.sample import Grouped, Sample
from swaycheck_analyzers._compare.settings import ALPHA
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._stats.distances import Measure, Numbers, Sets
from swaycheck_analyzers._stats.estimates import shift_by_pair
from swaycheck_analyzers._stats.layout import Floats, Ints, ratio
from swaycheck_analyzers._stats.opposite import opposite_shifts
from swaycheck_analyzers._stats.scan import Scan

_MOST_PER_ARM = 8  # leaning items
_MOST_UNSUPPORTED = 10
_MOST_ERRORS = 5
_MOST_CANDIDATES = 200  # for a typical run
_MOST_EXAMPLES = 3  # cases, for a diverging channel
_NOTABLE = 1.96  # deviations
_LEAST_CLEAR = 5  # runs: an item in fewer could never be clear, so it does not count as looked at
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def explained(
    comparison: Comparison, sample: Sample, measured: Mapping[str, Measured], scans: Mapping[View, Scan]
) -> Comparison:
    """Return the comparison with its illustrations filled in."""
    channels = dict(comparison.channels)
    echo: list[Lean] = []
    holders: dict[tuple[str, str], bytes] = {}
    for name, one in measured.items():
        if isinstance(one.measure, Sets):
            leans = _leaning(sample, one, one.measure)
            channels[name] = replace(channels[name], leaning=tuple(leans))
            holders |= {(name, lean.item): held for lean, held in leans.items()}
        if one.refined.echo:
            leans = _leaning(sample, one, Sets(one.refined.echo), least=0)
            echo += leans
            holders |= {("echo", lean.item): held for lean, held in leans.items()}
    arms = [[one.run for one in sample.observations if one.arm == arm] for arm in sample.arms]
    first, second = ([run for run in runs if run.unsupported] for runs in arms)
    return replace(
        comparison,
        channels=channels,
        echo=tuple(echo),
        unsupported=_unsupported(first, second),
        unsupported_runs=(len(first), len(second)),
        origin=origin_of(sample),
        opposite=_opposite(comparison, sample, measured),
        steps=merge_graphs(arms),
        typical=_typical_runs(sample, [one.measure for one in measured.values()], scans.values()),
        sampled=[one.run for one in sample.observations],
        holders=holders,
        examples={name: _examples(sample, measured[name], scans) for name in comparison.differing},
    )


def _opposite(comparison: Comparison, sample: Sample, measured: Mapping[str, Measured]) -> Opposite | None:
    """Return how far cases move each way in the first diverging conclusion that moves both ways."""
    for one in (measured[name] for name in comparison.differing if measured[name].channel.is_answer):
        if one.channel.distance not in {"number", "label"}:
            continue
        result, numbers = comparison.channels[one.channel.name], one.ranks or one.measure
        what, width = one.channel.name, result.shift.scale[1] - result.shift.scale[0] if result.shift else 1
        if isinstance(numbers, Sets):
            codes, labels = numbers.codes.tolist(), numbers.items
            counts = Counter(code for code in codes if code >= 0)
            commonest = min(counts, key=lambda code: (-counts[code], labels[code]))
            what = f"share of “{labels[commonest]}”"
            numbers = Numbers(None if code < 0 else float(code == commonest) for code in codes)
        assert isinstance(numbers, Numbers)
        if sides := opposite_shifts(shift_by_pair(sample.layout, numbers), ALPHA):
            up, down = ((len(side), width * float(side.mean())) for side in sides)
            return Opposite(what=what, up=up, down=down)
    return None


def origin_of(grouped: Grouped) -> Origin:
    """Describe the agent and the environment that a verdict is about, from the runs alone."""
    every = [one for case in grouped.every_case for arm in case.every for one in arm]
    environments = {one.run.environment for one in every if one.run.environment}
    # OTLP's times are unsigned 64-bit numbers.
    starts = [start for one in every if (start := one.run.start_ns) and 0 < start < 2**64]
    errors = Counter(sorted(one.run.error for one in every if one.run.error and not one.finished))
    return Origin(
        agents=tuple(sorted({one.run.outline[0].detail for one in every if one.run.outline} - {""})),
        period=(_time(min(starts)), _time(max(starts))) if starts else None,
        models=tuple(sorted({name for one in environments for name in one.model_versions or one.models})),
        temperatures=tuple(sorted({value for one in environments for value in one.temperatures})),
        system_prompts=tuple(sorted({digest for one in environments for digest in one.system_prompts})),
        offered_tools=tuple(sorted({name for one in environments for name in one.tools})),
        errors=tuple(errors.most_common(_MOST_ERRORS)),
    )


def _time(nanoseconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=nanoseconds // 10**9)


def _leaning(sample: Sample, measured: Measured, sets: Sets, *, least: float = _NOTABLE) -> dict[Lean, bytes]:
    """Return the items that lean most to each arm, and whether each run holds them.

    They are ranked by the Cochran-Mantel-Haenszel statistic over cases.
    """
    if not sets.items:
        return {}
    layout = sample.layout
    used = layout.comparable(sets.codes >= 0)
    size = layout.totals(used)

    def counts(group: Ints, groups: int, weights: Floats) -> csr_array:
        """Return weighted counts of runs, by group and item."""
        shape = (groups, sets.members.shape[0])
        by_set = csr_array((weights[used], (group[used], sets.codes[used])), shape=shape)
        by_item: csr_array = by_set @ sets.members
        return by_item

    ones = np.ones(len(used))
    by_arm = counts((~layout.first).astype(np.intp), 2, ones).toarray()
    by_case = counts(layout.pair, layout.pairs, ones).tocoo()
    first, second = size[:, by_case.row]
    hits, runs = by_case.data, first + second
    surplus = by_arm[0] - np.bincount(by_case.col, hits * first / runs, len(sets.items))
    spread = hits * (runs - hits) * first * second / (runs**2 * (runs - 1))
    deviation = np.sqrt(np.bincount(by_case.col, spread, len(sets.items)))
    strength = ratio(np.abs(surplus), deviation).round(9)
    looked_at = max(int((by_arm.sum(axis=0) >= _LEAST_CLEAR).sum()), 1)
    clear = ratio(np.abs(surplus) - 0.5, deviation) >= ndtri(1 - ALPHA / 2 / looked_at)

    # An item is rated among the runs of the groups where it occurs: in the others it has no place.
    # Where none is named, each case may be about another subject. A label is rated over all cases even so,
    # or its shares would contradict those in the ranking of arms.
    is_grouped = any(sample.groups) or measured.channel.distance == "label"
    subject = layout.scenario if is_grouped else np.arange(layout.pairs)
    occurs = counts(subject[layout.pair], int(subject.max()) + 1, ones).sign()
    rates = ratio(by_arm, np.array([np.bincount(subject, arm) for arm in size]) @ occurs)
    chosen = []
    for side, leans in enumerate((surplus > 0, surplus < 0)):
        notable = np.flatnonzero(leans & (strength >= least) & (rates[side] > rates[1 - side]))
        ranked = sorted(notable.tolist(), key=lambda item: (-strength[item], sets.items[item]))
        chosen += [(item, side) for item in ranked[:_MOST_PER_ARM]]
    chosen.sort(key=lambda entry: -strength[entry[0]])
    titles_in = measured.channel.titles
    titles = [known for one in sample.observations if (known := titles_in(one.run))] if titles_in else []
    return {
        Lean(
            item=measured.refined.spellings.get(sets.items[item], sets.items[item]),
            title=next((known[sets.items[item]] for known in titles if sets.items[item] in known), None),
            arm=sample.arms[side],
            rates=(float(rates[0, item]), float(rates[1, item])),
            clear=bool(clear[item]),
        ): np.isin(sets.codes, sets.members[:, [item]].nonzero()[0]).tobytes()
        for item, side in chosen
    }


def _unsupported(*arms: Sequence[Run]) -> tuple[Unsupported, ...]:
    """Return the most frequent citations of something that the citing run never saw."""
    first, second = (Counter(item for run in runs for item in set(run.unsupported)) for runs in arms)
    ranked = sorted((first + second).items(), key=lambda entry: (-entry[1], entry[0]))[:_MOST_UNSUPPORTED]
    return tuple(Unsupported(item=item, runs=(first[item], second[item])) for item, _ in ranked)


def _typical_runs(sample: Sample, measures: Sequence[Measure], scans: Iterable[Scan]) -> TypicalRuns:
    """Return each arm's medoid in the case whose arms differ most."""
    at = int(np.argmax(_apart(sample, scans)))
    first, second = (sample.observations[place] for place in _medoids(sample, at, measures))
    return TypicalRuns(case=first.case.id or first.case.group, observations=(first, second))


def _examples(sample: Sample, measured: Measured, scans: Mapping[View, Scan]) -> list[tuple[int, int]]:
    """Return each arm's medoid in the cases whose arms differ most in one channel."""
    apart = _apart(sample, [one for view, one in scans.items() if view.channel == measured.channel.name])
    cases = np.argsort(-apart, kind="stable")[:_MOST_EXAMPLES].tolist()
    return [_medoids(sample, at, [measured.tested]) for at in cases if apart[at] > 0 or at == cases[0]]


def _apart(sample: Sample, scans: Iterable[Scan]) -> Floats:
    """Return how far each case's arms are apart, summed over the scans."""
    apart = (np.where(one.excess.single, one.excess.between, one.excess.value) for one in scans)
    return np.round(sum(apart, np.zeros(sample.layout.pairs)), 9)


def _medoids(sample: Sample, case: int, measures: Sequence[Measure]) -> tuple[int, int]:
    layout = sample.layout
    first, second = (
        _medoid(np.flatnonzero((layout.pair == case) & arm), measures)
        for arm in (layout.first, ~layout.first)
    )
    return first, second


def _medoid(runs: Ints, measures: Iterable[Measure]) -> int:
    runs = runs[:: -(-len(runs) // _MOST_CANDIDATES)]
    remoteness = np.zeros(len(runs))
    for measure in measures:
        seen = measure.codes[runs] >= 0
        if seen.any():
            remoteness[seen] += measure.among(runs[seen]).mean(axis=1)
            remoteness[~seen] += seen.mean()
    return int(runs[np.argmin(remoteness.round(9))])
