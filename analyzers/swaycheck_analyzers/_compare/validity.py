"""Runs that failed, were lost or could not be read, and channels that were not seen."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.measures import Measured
from swaycheck_analyzers._compare.result import ChannelResult, Counts, Failures
from swaycheck_analyzers._compare.sample import Grouped, Sample, is_comparable
from swaycheck_analyzers._compare.settings import ALPHA, MOST_INVALID
from swaycheck_analyzers._compare.terms import CaseRuns, Observation
from swaycheck_analyzers._stats.layout import Ints, ratio
from swaycheck_analyzers._stats.permutation import rates_differ

_STATES = ("valid", "failed", "incomplete", "unreadable")
_MOST_IMBALANCE = 0.2  # of the larger arm
_TRIVIAL_IMBALANCE = 2  # runs


class Validity:
    """How many of each arm's runs can be relied on."""

    def __init__(self, grouped: Grouped) -> None:
        settings, cases = grouped.settings, grouped.every_case
        answers = [channel.name for channel in grouped.channels if channel.is_answer]
        states = np.array([_count_states(case, answers) for case in cases], dtype=np.intp)
        states = states.reshape(-1, 2, len(_STATES))
        comparable = np.array([is_comparable(case) for case in cases], dtype=np.bool_)
        self.counts = _totals(states, grouped)
        self.compared = _totals(states[comparable], grouped)  # in those cases alone that could be compared

        valid, failed, incomplete, unreadable = states.T.astype(np.float64)  # by arm and case
        broken = failed + incomplete
        runs = valid + unreadable + broken
        # Tested apart, so that failures in one arm cannot offset unreadable answers in the other.
        tests = [
            rates_differ(events, among, seed=settings.seed)
            for events, among in ((broken, runs), (unreadable, valid + unreadable))
            if events.any()
        ]
        self.failures = None
        uneven = np.abs(np.subtract(*ratio(runs - valid, runs)))
        self._most_uneven = [cases[at].case.name for at in np.argsort(-uneven)[:3] if uneven[at]]
        self._settings = settings
        if tests:
            p = min(1.0, min(tests) * len(tests))
            first, second = (1 - ratio(valid.sum(axis=1), runs.sum(axis=1))).tolist()
            self.failures = Failures(rates=(first, second), p=p, differs=p <= ALPHA)

    def notices(self) -> Iterator[Notice]:
        """Warn of arms that fail at different rates, lose many runs, or differ much in size."""
        if self.failures and self.failures.differs:
            parts = "; ".join(f"{some([arm])}: {_describe(counts)}" for arm, counts in self.counts.items())
            message = (
                f"The arms fail at different rates within {self._settings.nouns.case}s "
                f"(p = {self.failures.p:.2g}), most in {some(self._most_uneven)}. In all, {parts}. That is a "
                "finding in itself, and the runs that remain may not be typical."
            )
            yield Notice("failure_rates_differ", message, bars_invariant=True)
        for arm, counts in self.counts.items():
            expected = _expected(counts)
            if expected - counts.valid > MOST_INVALID * expected:
                message = f"Over a tenth of the runs of {some([arm])} are not valid: {_describe(counts)}."
                yield Notice("invalid_runs", message, bars_invariant=True)
        fewer, more = sorted(map(_expected, self.counts.values()))
        if not self._settings.planned and more - fewer > max(_MOST_IMBALANCE * more, _TRIVIAL_IMBALANCE):
            message = (
                f"One arm has {runs_of(more)} and the other {fewer:,}. Check that none were left out because "
                "of their result, which would bias the comparison."
            )
            yield Notice("unequal_arms", message)


def _totals(states: Ints, grouped: Grouped) -> dict[str, Counts]:
    """Sum the counts of `_count_states` over cases, for each arm."""
    return {
        arm: Counts(planned=grouped.settings.planned.get(arm), **dict(zip(_STATES, sums, strict=True)))
        for arm, sums in zip(grouped.arms, states.sum(axis=0).tolist(), strict=True)
    }


def _expected(counts: Counts) -> int:
    return max(counts.planned or 0, counts.valid + counts.failed + counts.incomplete + counts.unreadable)


def _describe(counts: Counts) -> str:
    kinds = {"failed": counts.failed, "incomplete": counts.incomplete, "unreadable": counts.unreadable}
    kinds["missing"] = _expected(counts) - counts.valid - sum(kinds.values())
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    return f"{listed or 'none'} of {_expected(counts):,}"


def _count_states(case: CaseRuns, answers: Sequence[str]) -> list[list[int]]:
    """Count each arm's runs in each of `_STATES`. Where most runs answer, one that does not is unreadable."""
    silent = [_without_answer(arm, answers) for arm in case.finished]
    expected = any(2 * len(mute) < len(arm) for mute, arm in zip(silent, case.finished, strict=True))
    counts = []
    for arm, mute in zip(case.every, silent, strict=True):
        count = [one.status for one in arm].count
        unread = sum(one.status == "ok" for one in mute) if expected else 0
        counts.append(
            [count("ok") - unread, count("failed"), count("incomplete"), count("unreadable") + unread]
        )
    return counts


def _without_answer(observations: list[Observation], answers: Sequence[str]) -> list[Observation]:
    for name in answers:
        observations = [one for one in observations if one.values.get(name) is None]
    return observations


def required_channels(sample: Sample) -> tuple[str, ...]:
    """Return the names of the channels that a pass must have observed."""
    require, names = sample.settings.require, [channel.name for channel in sample.channels]
    if require is None:
        # Only spans have times; tables and transcripts do not.
        traced = any(one.run.start_ns is not None for one in sample.observations)
        return tuple(channel.name for channel in sample.channels if channel.required and traced)
    if unknown := [name for name in require if name not in names]:
        raise InputError(f"`require` names {some(unknown)}, but the channels are {', '.join(names)}.")
    return require


def unobserved_notices(channels: Mapping[str, ChannelResult], required: Iterable[str]) -> Iterator[Notice]:
    """Warn of required channels that no run shows."""
    if missing := [name for name in required if channels[name].verdict == "not_observed"]:
        message = (
            f"Required, but not observed in any run: {', '.join(missing)}. Record the agent's searches, "
            "reads and citations, or list the channels that it does have in `require` or --require."
        )
        yield Notice("required_unobserved", message, bars_invariant=True)


def coverage_notices(sample: Sample, measured: Mapping[str, Measured]) -> Iterator[Notice]:
    """Warn of each channel that one arm shows more often, since the arm may have selected the runs."""
    layout = sample.layout
    finished = layout.totals(np.ones(len(sample.observations)))
    answers = [one.measure.codes >= 0 for one in measured.values() if one.channel.is_answer]
    answered = layout.totals(np.any(answers, axis=0)) if answers else finished
    for name, one in measured.items():
        seen = layout.totals(one.measure.codes >= 0)
        among = answered if one.channel.is_answer else finished
        if rates_differ(seen, among, seed=sample.settings.seed) <= ALPHA / len(measured):
            first, second = (
                f"{runs_of(int(seen[side].sum()))} of {int(among[side].sum()):,} for {some([arm])}"
                for side, arm in enumerate(sample.arms)
            )
            message = f"The arms differ in how often {name} could be observed: in {first}, and in {second}."
            yield Notice("coverage_differs", message, bars_invariant=True)
