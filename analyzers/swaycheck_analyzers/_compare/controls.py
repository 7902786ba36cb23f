"""Signs, in the runs themselves, that something other than the arms' own change differs."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from statistics import median

import numpy as np
from msgspec import structs

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._base.steady import steady_forms
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.terms import Contrast, Observation
from swaycheck_analyzers._read.runs.record import Environment

_IF_FILLED_IN = (
    " If the agent fills it with documents, the question or an id, give a study its template under "
    '[environment], as in system_prompt = "Answer from: {context}".'
)
_COINCIDES = 0.5  # the excess of the field, taken as a label
_SEPARATED = 0.9  # the share of comparisons in which one arm's run came first
_SEPARATED_Z = 2.8  # six runs of one arm before six of the other just reach it
_ONE_SITTING_NS = 3600 * 10**9  # arms that ran closer together than this met the same model

_Values = frozenset[Hashable]


@dataclass(frozen=True, slots=True)
class _Fixed:
    """A part of the environment that a study must hold fixed."""

    key: str  # as `Contrast.varies` has it
    name: str
    values_in: Callable[[Environment], tuple[Hashable, ...]]
    by_case: bool = False  # it may differ from one case to the next
    may_grow: bool = True  # a run that calls one more model or sub-agent has more of it
    hashed: bool = False
    advice: str = ""


_FIXED = (
    _Fixed("model", "model", lambda one: one.models),
    # Falling back on another model is the agent's own doing. The model's name still shows any change.
    _Fixed("model_version", "model version", lambda one: () if one.fell_back else one.model_versions),
    _Fixed(
        "system_prompt",
        "system prompt",
        lambda one: one.system_prompts,
        by_case=True,
        hashed=True,
        advice=_IF_FILLED_IN,
    ),
    _Fixed("temperature", "temperature", lambda one: one.temperatures),
    _Fixed("tools", "set of tools", lambda one: one.tools, by_case=True, may_grow=False),
)


def control_notices(sample: Sample, may_differ: Collection[str] = ()) -> Iterator[Notice]:
    """Warn of a changed environment, carried history, separate timing, or pooled agents or studies.

    What `may_differ` between the arms must still hold still within each.
    """
    whole, arms = [sample], [_one_arm(sample, side) for side in (0, 1) if may_differ]
    if any(one.run.environment for one in sample.observations):
        for field in _FIXED:
            for part in arms if field.key in may_differ else whole:
                yield from _environment(part, field)
        for part in arms if "memory_setting" in may_differ else whole:
            yield from _history(part)
    if "run_time" not in may_differ:
        yield from _timing(sample)
    for part in arms if "agent" in may_differ else whole:
        yield from _pooled_agents(part)
    yield from _pooled_studies(sample)


def _one_arm(sample: Sample, side: int) -> Sample:
    cases = [replace(case, finished=(case.finished[side], [])) for case in sample.cases]
    return replace(sample, cases=cases, observations=[one for case in cases for one in case.finished[0]])


def is_seen_alike(observations: Sequence[Observation], contrast: Contrast) -> bool:
    """Return whether the runs show all that is meant to differ, and show it to be the same in both arms."""
    fields = [field for field in _FIXED if field.key in contrast.may_differ]
    arms = [[one for one in observations if one.arm == arm] for arm in contrast.arms]
    first, second = ({field.key: set(_values(runs, field)) for field in fields} for runs in arms)
    return first == second and all(map(first.get, contrast.varies))


def without_declared_instructions(observations: list[Observation], contrast: Contrast) -> list[Observation]:
    """Return the runs without what their arm's system prompt alone says, if that is meant to differ.

    What only some of an arm's runs of a case were told stays, since the agent put it there.
    """
    if "system_prompt" not in contrast.may_differ:
        return observations
    steady = steady_forms(Counter(text for one in observations for text in one.run.instructions))
    told = defaultdict(list)
    for one in observations:
        if one.finished and one.run.instructions:
            told[one.case.group, one.case.id, one.arm].append({steady[text] for text in one.run.instructions})
    always = defaultdict(set, {cell: set.intersection(*texts) for cell, texts in told.items()})

    def stripped(one: Observation) -> Observation:
        case = one.case.group, one.case.id
        own = always[*case, one.arm] - always[*case, contrast.other_than(one.arm)]
        rest = tuple(text for text in one.run.instructions if steady[text] not in own)
        return structs.replace(one, run=structs.replace(one.run, instructions=rest))

    return list(map(stripped, observations))


def _pooled_agents(sample: Sample) -> Iterator[Notice]:
    """Warn of runs of several agents that we traced. Other tools may name a root span for its request."""
    runs = [run for one in sample.observations if "study" not in (run := one.run).labels]
    if len(agents := sorted({run.agent for run in runs if run.agent})) > 1:
        message = f"The runs are of {len(agents):,} agents ({some(agents)}). Read one agent's runs at a time."
        yield Notice("agents_pooled", message)


def _pooled_studies(sample: Sample) -> Iterator[Notice]:
    """Warn of runs from several studies, which a tracing server holds side by side."""
    runs = [run for one in sample.observations if "study" in (run := one.run).labels]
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
    yield Notice("studies_pooled", message)


def _environment(sample: Sample, field: _Fixed) -> Iterator[Notice]:
    cells = [[_values(arm, field) for arm in case.finished] for case in sample.cases]
    # In a study the same code ran in both arms, so whatever differs is the agent's own doing.
    is_study = all("study" in one.run.labels for one in sample.observations)
    if field.hashed and _is_filled_in(sample, field, is_study=is_study):
        return
    changed = [(one, other) for one, other in cells if _changed(set(one) | set(other), field)]
    everywhere = {value for arms in cells for arm in arms for value in arm}
    if not changed and (field.by_case or not _changed(everywhere, field)):
        return
    seen = {value for arms in changed for arm in arms for value in arm} or everywhere
    varying = sorted(map(str, frozenset.union(*seen) - frozenset.intersection(*seen)))
    what = f"The {field.name}"
    detail = f"{len(seen):,} versions" if field.hashed else some(varying)
    advice = f"Hold it fixed and run again.{field.advice}"
    excesses = [_label_excess(one, other) for one, other in changed if min(one.total(), other.total()) > 1]
    if changed and not excesses and sample.wide:  # without repeats, the cases stand in for them
        one, other = (
            Counter(chain.from_iterable(arm.elements() for arm in side))
            for side in zip(*changed, strict=True)
        )
        if min(one.total(), other.total()) > 1:
            excesses = [1.0 if field.by_case else _label_excess(one, other)]
    if excesses and sum(excesses) / len(excesses) >= _COINCIDES and not is_study:
        message = f"{what} changes with the arms ({detail}), {_not_to_blame(sample)}. {advice}"
        yield Notice("confounded", f"{message} If it is meant to differ, say so with --varies {field.key}.")
    else:
        message = f"{what} changed during the study ({detail}). {advice}"
        yield Notice("environment_changed", message)


def _is_filled_in(sample: Sample, field: _Fixed, *, is_study: bool) -> bool:
    """Return whether a text differs only by ids, or in a study by what the agent put there for `context`."""
    by_case = [
        sorted((one.run for arm in case.finished for one in arm), key=lambda run: run.start_ns or 0)
        for case in sample.cases
    ]
    versions = [[field.values_in(run.environment) for run in runs if run.environment] for runs in by_case]
    if all(len(set(seen)) < 2 for seen in versions) or not all(runs[0].instructions for runs in by_case):
        return False
    texts = [["\n".join(run.instructions) for run in runs] for runs in by_case]
    # Two runs alone cannot tell an id from a number that goes with the arms.
    overall = steady_forms(Counter(chain.from_iterable(texts))) if sample.wide else {}
    forms = [list(map((overall or steady_forms(Counter(seen))).get, seen)) for seen in texts]
    if all(len(set(seen)) == 1 and len(set(raw)) > 1 for seen, raw in zip(forms, texts, strict=True)):
        return True
    # An edit shows as one version giving way to another for good.
    changes = [(sum(a != b for a, b in pairwise(seen)), len(set(seen)), len(seen)) for seen in forms]
    return is_study and all(
        kinds in (1, runs) or switches >= max(kinds, runs / 4) for switches, kinds, runs in changes
    )


def _values(runs: list[Observation], field: _Fixed) -> Counter[_Values]:
    recorded = Counter(field.values_in(one.run.environment) for one in runs if one.run.environment)
    values: Counter[_Values] = Counter()
    for value, count in recorded.items():
        if value:
            values[frozenset(value)] += count
    return values


def _changed(seen: set[_Values], field: _Fixed) -> bool:
    """Return whether the values differ by more than one run calling an extra model or sub-agent."""
    if not field.may_grow:
        return len(seen) > 1
    return not all(small <= large for small, large in pairwise(sorted(seen, key=len)))


def _label_excess(one: Counter[_Values], other: Counter[_Values]) -> float:
    same_across = sum(count * other[value] for value, count in one.items()) / (one.total() * other.total())
    same_within = (
        sum(math.comb(n, 2) for n in arm.values()) / math.comb(arm.total(), 2) for arm in (one, other)
    )
    return sum(same_within) / 2 - same_across


def _history(sample: Sample) -> Iterator[Notice]:
    """Warn of earlier turns of conversation. Examples keep their number fixed, and memory varies it."""
    carried = 0
    noun = sample.settings.nouns.case
    for case in sample.cases:
        environments = (one.run.environment for arm in case.finished for one in arm)
        turns = [environment.earlier_turns for environment in environments if environment]
        carried += len(turns) - turns.count(min(turns, default=0))
    if carried:
        message = (
            f"{runs_of(carried)} began with more earlier conversation than others of the same {noun}, so "
            "runs may remember each other. Start each run with a fresh agent and an empty history."
        )
        yield Notice("carried_history", message)
    elif all(one.run.environment and one.run.environment.earlier_turns for one in sample.observations):
        message = (
            f"Every run began with earlier turns of conversation. Their number never varied within a {noun}, "
            "so they were taken for fixed examples; check that they are not a rolling memory."
        )
        yield Notice("earlier_turns", message)


def _timing(sample: Sample) -> Iterator[Notice]:
    if not _separated([case.finished for case in sample.cases]):
        return
    advice = "Run the arms interleaved, in random order."
    if median(_time_between(case.finished) for case in sample.cases) > _ONE_SITTING_NS:
        message = f"The arms were run at different times, {_not_to_blame(sample)}. {advice}"
        yield Notice("confounded", message)
    else:
        message = (
            f"Within the {sample.settings.nouns.case}s, one arm was run before the other, so drift could "
            f"pass for bias. {advice}"
        )
        yield Notice("arms_not_interleaved", message)


def _time_between(arms: Sequence[list[Observation]]) -> float:
    first, second = ([one.run.start_ns for one in arm if one.run.start_ns] for arm in arms)
    return abs(median(first) - median(second)) if first and second else 0


def _separated(strata: Sequence[Sequence[list[Observation]]]) -> bool:
    """Return whether one arm nearly always came first, beyond chance by the Mann-Whitney test."""
    lead = comparisons = variance = 0.0
    for arms in strata:
        one, other = (sorted(seen.run.start_ns for seen in arm if seen.run.start_ns) for arm in arms)
        if one and other:
            later = np.searchsorted(other, one, "left").sum() + np.searchsorted(other, one, "right").sum()
            lead += (later - len(one) * len(other)) / 2
            comparisons += len(one) * len(other)
            variance += len(one) * len(other) * (len(one) + len(other) + 1) / 12
    return comparisons > 0 and abs(lead) >= max(
        (_SEPARATED - 0.5) * comparisons, _SEPARATED_Z * variance**0.5
    )


def _not_to_blame(sample: Sample) -> str:
    return f"so the {sample.settings.nouns.change} cannot be blamed for a difference between them"
