"""The observations that a comparison rests on, in an order that does not depend on how they were read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from hashlib import blake2b

import msgspec
import numpy as np

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.copies import split_copies
from swaycheck_analyzers._compare.scales import fit_to_scales
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._compare.terms import UNNAMED, CaseRuns, Channel, Contrast, Observation
from swaycheck_analyzers._stats.distances import encode
from swaycheck_analyzers._stats.layout import LEAST_REPEATS, Ints, Layout, least_to_be_wide

LEAST_PARAPHRASES = 4  # per arm: with three, no permutation p can be below 0.1

_to_bytes = msgspec.msgpack.Encoder(enc_hook=repr).encode


class TooFewRunsError(InputError):
    """There is nothing to compare yet."""


@dataclass(frozen=True, slots=True)
class Grouped:
    """Two arms' observations, by case."""

    arms: tuple[str, str]
    channels: Sequence[Channel]
    settings: Settings
    every_case: list[CaseRuns]  # by group, then by id
    cases: list[CaseRuns]  # those that can be compared
    notices: list[Notice]
    copies: list[Observation]  # which are in no case
    wide: bool  # many cases have few repeats, so one run in each arm is enough for a case

    @property
    def least_runs(self) -> int:
        return 1 if self.wide else LEAST_REPEATS

    def compares(self, case: CaseRuns) -> bool:
        return min(map(len, case.finished)) >= self.least_runs


@dataclass(frozen=True, slots=True)
class Sample(Grouped):
    """The cases that can be compared, laid out for the statistics."""

    observations: list[Observation]  # the finished ones, numbered as in `layout`
    layout: Layout  # calls a case a pair, and a group a scenario
    groups: list[str | None]

    def group_name(self, index: int) -> str:
        unnamed = UNNAMED if len(self.groups) == 1 else f"(no {self.settings.nouns.group})"
        return self.groups[index] or unnamed


def group_by_case(
    observations: Iterable[Observation], contrast: Contrast, channels: Sequence[Channel], settings: Settings
) -> Grouped:
    """Return the observations of the contrast's two arms, on their scales and sorted into cases."""
    arms = contrast.arms
    counted, copies = split_copies([one for one in observations if one.arm in arms])
    scaled = fit_to_scales(counted, channels)
    by_case: dict[tuple[str, str], tuple[list[Observation], list[Observation]]] = defaultdict(
        lambda: ([], [])
    )
    for one in scaled.observations:
        by_case[one.case.group or "", one.case.id or ""][one.arm != arms[0]].append(one)
    in_order = _sorter(channels)
    every_case = []
    for key in sorted(by_case):
        every = by_case[key]
        first, second = (in_order([one for one in arm if one.finished]) for arm in every)
        member = (every[0] or every[1])[0]
        every_case.append(CaseRuns(member.case, arms, every, (first, second), scaled.scales_of(member)))
    grouped = Grouped(
        arms=arms,
        channels=channels,
        settings=settings,
        every_case=every_case,
        cases=[],
        notices=scaled.notices,
        copies=copies,
        wide=_is_wide([*counted, *copies]),
    )
    return replace(grouped, cases=list(filter(grouped.compares, every_case)))


def _is_wide(observations: Sequence[Observation]) -> bool:
    """Return whether many cases were run in both arms, each only a few times."""
    runs = Counter((one.case.group or "", one.case.id or "", one.arm) for one in observations)
    by_case = defaultdict(list)
    for (group, name, _), count in runs.items():
        by_case[group, name].append(count)
    repeats = sorted(min(counts) for counts in by_case.values() if len(counts) > 1)
    return any(cases >= least_to_be_wide(most) for cases, most in enumerate(repeats, 1))


def take_sample(grouped: Grouped) -> Sample:
    """Lay out the comparable cases for the statistics, or raise TooFewRunsError if there is none."""
    cases = grouped.cases
    if not cases:
        raise TooFewRunsError(_too_few_runs(grouped))
    observations = [one for case in cases for arm in case.finished for one in arm]
    group, names = encode(case.case.group or "" for case in cases)
    layout = Layout(
        pair=np.repeat(np.arange(len(cases)), [sum(map(len, case.finished)) for case in cases]),
        first=np.array([one.arm == grouped.arms[0] for one in observations]),
        scenario=group,
        paraphrase=_paraphrase_units(cases, observations),
        wide=grouped.wide,
    )
    return Sample(
        **{field.name: getattr(grouped, field.name) for field in fields(grouped)},
        observations=observations,
        layout=layout,
        groups=[name or None for name in names],
    )


def count_runs(cases: Iterable[CaseRuns]) -> int:
    """Return the number of runs in some cases, finished or not."""
    return sum(len(arm) for case in cases for arm in case.every)


def count_paraphrases(case: CaseRuns) -> tuple[int, int]:
    """Return the number of different texts that each arm was given."""
    first, second = ({one.paraphrase for one in arm} for arm in case.finished)
    return len(first), len(second)


def _paraphrase_units(cases: list[CaseRuns], observations: list[Observation]) -> Ints:
    """Number the paraphrases that are permuted whole. A run that is permuted alone gets -1."""
    too_few = {case.case.group or "" for case in cases if min(count_paraphrases(case)) < LEAST_PARAPHRASES}
    units, _ = encode(
        None if (one.case.group or "") in too_few else (one.case.group, one.arm, one.paraphrase)
        for one in observations
    )
    return units


def _sorter(channels: Sequence[Channel]) -> Callable[[list[Observation]], list[Observation]]:
    """Return the function that sorts a case's runs. Stored p-values rest on its order, which must not change.

    What a run did comes first, so that the same runs under other ids take the same order.
    """
    steps = [channel.name for channel in channels if channel.sorts_runs and not channel.is_answer]
    answer = [channel.name for channel in channels if channel.sorts_runs and channel.is_answer]
    others = [channel.name for channel in channels if not channel.sorts_runs]

    def tie_breaker(one: Observation) -> bytes:
        run, value = one.run, one.values.get
        key = _digest((run.outline, one.paraphrase, run.prompt, run.trace_id, run.answer_excerpt))
        for name in others:
            if (other := value(name)) is not None:
                key += _digest((name, other))
        return key

    def in_order(runs: list[Observation]) -> list[Observation]:
        alike = defaultdict(list)
        for one in runs:
            value = one.values.get
            alike[_digest((list(map(value, steps)), list(map(value, answer))))].append(one)
        groups = (alike[did] for did in sorted(alike))
        return [one for same in groups for one in (sorted(same, key=tie_breaker) if same[1:] else same)]

    return in_order


def _digest(value: object) -> bytes:
    try:
        return blake2b(_to_bytes(value), digest_size=12).digest()
    except UnicodeEncodeError:  # a DataFrame's text can hold half a surrogate pair
        return _digest(ascii(value))


def _too_few_runs(grouped: Grouped) -> str:
    """Return the message that says why no case can be compared, and what to do."""
    cases, noun = grouped.every_case, grouped.settings.nouns.case
    finished = [sum(len(case.finished[side]) for case in cases) for side in (0, 1)]
    broken = [one for case in cases for arm in case.every for one in arm if not one.finished]
    counts = " and ".join(
        f"{runs_of(count)} of {some([arm])}" for arm, count in zip(grouped.arms, finished, strict=True)
    )
    message = (
        f"Not enough data: {counts} finished{f', over {len(cases):,} {noun}s' if len(cases) > 1 else ''}. "
        f"Telling a difference from noise needs a {noun} with at least {LEAST_REPEATS} runs in each arm, "
        f"or {least_to_be_wide(1)} {noun}s with one."
    )
    if broken:
        errors = Counter(sorted(one.run.error for one in broken if one.run.error)).most_common(1)
        cause = f", most often with {errors[0][0][:200]!r}" if errors else ""
        in_one_arm = len({one.arm for one in broken}) == 1
        if in_one_arm and len(broken) > LEAST_REPEATS and min(finished) < max(finished):
            cause += f", all under {some([broken[0].arm])}, which is a finding in itself"
        return f"{message} {runs_of(len(broken))} failed or did not end{cause}. Fix that and run again."
    if not any(all(case.finished) for case in cases):
        return (
            f"{message} No {noun} has both arms: give both the same `{noun}`, or name it with "
            f"--field {noun}=NAME."
        )
    return f"{message} Add repeats: 10 per arm is a good start."
