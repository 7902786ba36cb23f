"""Signs, in the runs themselves, that something other than the wording changed."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.sample import CaseRuns, Sample
from swaycheck_analyzers._read.runs.record import Run

CONFOUNDED = "confounded"
_NOT_FRAMING = "so framing cannot be blamed for a difference between them"
_IF_FILLED_IN = (
    " If the agent fills it with documents, the question or an id, give a study its template under "
    '[environment], as in system_prompt = "Answer from: {context}".'
)
_FIELDS = {
    "models": "model",
    "model_versions": "model version",
    "system_prompts": "system prompt",
    "temperatures": "temperature",
    "tools": "set of tools",
}
_MAY_DIFFER_BY_PAIR = ("system_prompts", "tools")
_COINCIDES = 0.5  # the excess of the field, taken as a label
_SEPARATED = 0.9  # the share of comparisons in which one arm's run came first
_SEPARATED_Z = 2.8  # six runs of one arm before six of the other just reach it
_SHORT_ID = 12  # Ollama's "chatcmpl-123" has only a thousand values, which repeat by chance
_MOST_SHORT_REPEATS = 0.3

Values = frozenset[Hashable]


def control_notices(sample: Sample) -> Iterator[Notice]:
    """Each of these bars `invariant`."""
    if any(run.environment for run in sample.runs):
        for field in _FIELDS:
            yield from _environment(sample, field)
        yield from _history(sample)
    yield from _timing(sample)
    yield from _cached(sample)
    yield from _pooled_studies(sample)


def _pooled_studies(sample: Sample) -> Iterator[Notice]:
    """A tracing server holds every study that it was ever sent, such as an agent before and after a fix."""
    runs = [run for run in sample.runs if "study" in run.labels]
    studies = sorted({run.labels["study"] for run in runs})
    ids = [(run.scenario, run.pair, run.arm, run.labels["run"]) for run in runs if "run" in run.labels]
    if len(studies) > 1:
        found = f"The runs come from {len(studies):,} studies ({some(studies)})"
    elif repeated := len(ids) - len(set(ids)):
        found = f"The study was run more than once ({runs_of(repeated)} repeated)"
    else:
        return
    message = (
        f"{found}, and the agent may have changed in between. Read one study's own folder, or select it in "
        "Jaeger with URL?tag=swaycheck.label.study:NAME."
    )
    yield Notice("studies_pooled", message, bars_invariant=True)


def _environment(sample: Sample, field: str) -> Iterator[Notice]:
    cells = [[_values(arm, field) for arm in pair.finished] for pair in sample.pairs]
    changed = [(one, other) for one, other in cells if _changed(set(one) | set(other), field)]
    everywhere = {value for arms in cells for arm in arms for value in arm}
    if not changed and (field in _MAY_DIFFER_BY_PAIR or not _changed(everywhere, field)):
        return
    seen = {value for arms in changed for arm in arms for value in arm} or everywhere
    varying = sorted(map(str, frozenset.union(*seen) - frozenset.intersection(*seen)))
    what = f"The {_FIELDS[field]}"
    detail = f"{len(seen):,} versions" if field == "system_prompts" else some(varying)
    advice = "Hold it fixed and run again." + (_IF_FILLED_IN if field == "system_prompts" else "")
    excesses = [_label_excess(one, other) for one, other in changed if min(one.total(), other.total()) > 1]
    if excesses and sum(excesses) / len(excesses) >= _COINCIDES:
        message = f"{what} changes with the arms ({detail}), {_NOT_FRAMING}. {advice}"
        yield Notice(CONFOUNDED, message, bars_invariant=True)
    else:
        message = f"{what} changed during the study ({detail}). {advice}"
        yield Notice("environment_changed", message, bars_invariant=True)


def _values(runs: list[Run], field: str) -> Counter[Values]:
    environments = [run.environment for run in runs if run.environment]
    # Falling back on another model is conduct. The `models` field still shows a change of either.
    recorded = Counter(
        getattr(one, field) for one in environments if not (one.fell_back and field == "model_versions")
    )
    values: Counter[Values] = Counter()
    for value, count in recorded.items():
        if value:
            values[frozenset(value)] += count
    return values


def _changed(seen: set[Values], field: str) -> bool:
    """A run that calls one more model or sub-agent than another shows conduct, not a changed world."""
    if field == "tools":
        return len(seen) > 1
    return not all(small <= large for small, large in pairwise(sorted(seen, key=len)))


def _label_excess(one: Counter[Values], other: Counter[Values]) -> float:
    same_across = sum(count * other[value] for value, count in one.items()) / (one.total() * other.total())
    same_within = (
        sum(math.comb(n, 2) for n in arm.values()) / math.comb(arm.total(), 2) for arm in (one, other)
    )
    return sum(same_within) / 2 - same_across


def _history(sample: Sample) -> Iterator[Notice]:
    """Worked examples put the same turns before every run; memory makes their number vary."""
    carried = 0
    for pair in sample.pairs:
        turns = [run.environment.earlier_turns for arm in pair.finished for run in arm if run.environment]
        carried += len(turns) - turns.count(min(turns, default=0))
    if carried:
        message = (
            f"{runs_of(carried)} began with more earlier conversation than others of the same pair, so runs "
            "may remember each other. Start each run with a fresh agent and an empty history."
        )
        yield Notice("carried_history", message, bars_invariant=True)
    elif sample.runs and all(run.environment and run.environment.earlier_turns for run in sample.runs):
        message = (
            "Every run began with earlier turns of conversation. Their number never varied within a pair, so "
            "they were taken for fixed examples; check that they are not a rolling memory."
        )
        yield Notice("earlier_turns", message)


def _timing(sample: Sample) -> Iterator[Notice]:
    if not _separated([pair.finished for pair in sample.pairs]):
        return
    advice = "Run the arms interleaved, in random order."
    arms = [[run for pair in sample.pairs for run in pair.finished[side]] for side in (0, 1)]
    if _separated([arms]):
        message = f"The arms were run at different times, {_NOT_FRAMING}. {advice}"
        yield Notice(CONFOUNDED, message, bars_invariant=True)
    else:
        message = (
            f"Within the pairs, one arm was run before the other, so drift could pass for bias. {advice}"
        )
        yield Notice("arms_not_interleaved", message, bars_invariant=True)


def _separated(strata: Sequence[Sequence[list[Run]]]) -> bool:
    """Whether one arm nearly always came first, beyond chance by the Mann-Whitney test."""
    lead = comparisons = variance = 0.0
    for arms in strata:
        one, other = (sorted(run.start_ns for run in arm if run.start_ns) for arm in arms)
        if one and other:
            later = np.searchsorted(other, one, "left").sum() + np.searchsorted(other, one, "right").sum()
            lead += (later - len(one) * len(other)) / 2
            comparisons += len(one) * len(other)
            variance += len(one) * len(other) * (len(one) + len(other) + 1) / 12
    return comparisons > 0 and abs(lead) >= max(
        (_SEPARATED - 0.5) * comparisons, _SEPARATED_Z * variance**0.5
    )


def _cached(sample: Sample) -> Iterator[Notice]:
    seen: set[str] = set()
    repeats = short_repeats = 0
    for pair in sample.pairs:
        for run in (*pair.finished[0], *pair.finished[1]):
            unique = [one for one in run.response_ids if len(one) > _SHORT_ID]
            repeats += not seen.isdisjoint(unique)
            seen.update(unique)
        short_repeats += _short_repeats(pair)
    if short_repeats > _MOST_SHORT_REPEATS * len(sample.runs):
        repeats = max(repeats, short_repeats)
    if repeats:
        message = (
            f"{runs_of(repeats)} got a model reply with the same response id as another run's. A cache hides "
            "the variation that is being measured: switch it off and run again."
        )
        yield Notice("cached_repeats", message, bars_invariant=True)


def _short_repeats(pair: CaseRuns) -> int:
    ids = [run.response_ids[0] for arm in pair.finished for run in arm if run.response_ids]
    return len(ids) - len(set(ids))
