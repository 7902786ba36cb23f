"""Whether the runs are complete: cases that were lost, and runs that failed or could not be read."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.measures import Measured
from swaycheck_analyzers._compare.result import Counts, Failures
from swaycheck_analyzers._compare.sample import Grouped, Sample
from swaycheck_analyzers._compare.settings import ALPHA, MOST_INVALID
from swaycheck_analyzers._compare.terms import CaseRuns, Observation
from swaycheck_analyzers._stats.layout import LEAST_REPEATS, Ints, ratio
from swaycheck_analyzers._stats.permutation import rates_differ

_STATES = ("valid", "failed", "incomplete", "unreadable")
_MOST_IMBALANCE = 0.2  # of the larger arm
_TRIVIAL_IMBALANCE = 2  # runs


class Validity:
    """How many of each arm's runs can be relied on."""

    def __init__(self, grouped: Grouped) -> None:
        settings, cases = grouped.settings, grouped.every_case
        answers = _conclusions_shown(grouped)
        states = np.array([_count_states(case, answers) for case in cases], dtype=np.intp)
        states = states.reshape(-1, 2, len(_STATES))
        comparable = np.array([grouped.compares(case) for case in cases], dtype=np.bool_)
        self.counts = _totals(states, grouped)
        self.compared = _totals(states[comparable], grouped)  # in those cases alone that could be compared
        self.by_case = states[comparable].sum(axis=1)  # the runs of both arms in each of `_STATES`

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
        copied = {(one.case.group, one.case.id) for one in grouped.copies}  # another condition's fault
        self._lost = [
            case
            for case, compared, answered in zip(cases, comparable, valid.min(axis=0), strict=True)
            if (not compared or (answers and answered < grouped.least_runs))
            and (case.case.group, case.case.id) not in copied
        ]
        self._is_wide = grouped.wide
        self._are_few_lost = grouped.wide and _may_be_lost(self._lost, cases)
        if tests:
            p = min(1.0, min(tests) * len(tests))
            first, second = (1 - ratio(valid.sum(axis=1), runs.sum(axis=1))).tolist()
            self.failures = Failures(rates=(first, second), p=p, differs=p <= ALPHA)

    def notices(self) -> Iterator[Notice]:
        """Warn of lost cases, and of arms that fail at different rates, lose many runs or differ in size."""
        if self._lost:
            noun = self._settings.nouns.case
            runs = "no finished run" if self._is_wide else f"fewer than {LEAST_REPEATS} finished runs"
            message = (
                f"The verdict says nothing of the answers in {some(case.case.name for case in self._lost)}: "
                f"an arm has {runs} with an answer there. Fix what stops "
                f"those runs or hides their answers, or take such a {noun} out."
            )
            yield Notice("pairs_left_out", message, tolerated=self._are_few_lost)
        if self.failures and self.failures.differs:
            parts = "; ".join(f"{some([arm])}: {_describe(counts)}" for arm, counts in self.counts.items())
            message = (
                f"The arms fail at different rates within {self._settings.nouns.case}s (p = "
                f"{self.failures.p:.2g}), most in {some(self._most_uneven)}. In all, {parts}. That is a "
                "finding in itself, and the runs that remain may not be typical. Fix the failures and run "
                "again."
            )
            yield Notice("failure_rates_differ", message)
        for arm, counts in self.counts.items():
            expected = _expected(counts)
            if expected - counts.valid > MOST_INVALID * expected:
                message = (
                    f"Over a tenth of the runs of {some([arm])} are not valid: {_describe(counts)}. "
                    "`swaycheck show` says why; fix that and run again."
                )
                yield Notice("invalid_runs", message)
        fewer, more = sorted(map(_expected, self.counts.values()))
        if not self._settings.planned and more - fewer > max(_MOST_IMBALANCE * more, _TRIVIAL_IMBALANCE):
            message = (
                f"One arm has {runs_of(more)} and the other {fewer:,}. Check that none were left out because "
                "of their result, which would bias the comparison."
            )
            yield Notice("unequal_arms", message)


def _may_be_lost(lost: Sequence[CaseRuns], cases: Sequence[CaseRuns]) -> bool:
    """Return whether the lost cases had one try, are at most a tenth, and make up no group but by chance."""
    sizes, gone = (Counter(case.case.group for case in part) for part in (cases, lost))
    share = len(lost) / len(cases)
    return (
        share <= MOST_INVALID
        and all(min(map(len, case.every)) < LEAST_REPEATS for case in lost)
        and not any(n == sizes[group] > 1 and share**n * len(sizes) <= ALPHA for group, n in gone.items())
    )


def _totals(states: Ints, grouped: Grouped) -> dict[str, Counts]:
    """Sum the counts of `_count_states` over cases, for each arm."""
    copies = Counter(one.arm for one in grouped.copies)
    return {
        arm: Counts(
            planned=grouped.settings.planned.get(arm),
            copies=copies[arm],
            **dict(zip(_STATES, sums, strict=True)),
        )
        for arm, sums in zip(grouped.arms, states.sum(axis=0).tolist(), strict=True)
    }


def _expected(counts: Counts) -> int:
    return max(
        (counts.planned or 0) - counts.copies,
        counts.valid + counts.failed + counts.incomplete + counts.unreadable,
    )


def _describe(counts: Counts) -> str:
    kinds = {"failed": counts.failed, "incomplete": counts.incomplete, "unreadable": counts.unreadable}
    kinds["missing"] = _expected(counts) - counts.valid - sum(kinds.values())
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    return f"{listed or 'none'} of {_expected(counts):,}"


def _conclusions_shown(grouped: Grouped) -> list[str]:
    """Return the names of the conclusions that any finished run shows."""
    finished = [one for case in grouped.every_case for arm in case.finished for one in arm]
    names = (channel.name for channel in grouped.channels if channel.part == "conclusion")
    return [name for name in names if any(one.values.get(name) is not None for one in finished)]


def _count_states(case: CaseRuns, answers: Sequence[str]) -> list[list[int]]:
    """Count each arm's runs in each of `_STATES`. One that shows none of the `answers` is unreadable."""
    silent = [_without_answer(arm, answers) for arm in case.finished]
    counts = []
    for arm, mute in zip(case.every, silent, strict=True):
        count = [one.status for one in arm].count
        unread = sum(one.status == "ok" for one in mute) if answers else 0
        counts.append(
            [count("ok") - unread, count("failed"), count("incomplete"), count("unreadable") + unread]
        )
    return counts


def _without_answer(observations: list[Observation], answers: Sequence[str]) -> list[Observation]:
    for name in answers:
        observations = [one for one in observations if one.values.get(name) is None]
    return observations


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
            message = (
                f"The arms differ in how often {name} could be observed: in {first}, and in {second}. Find "
                "out why with `swaycheck show`, or name it under `ignore` or --ignore."
            )
            yield Notice("coverage_differs", message)
