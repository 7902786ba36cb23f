"""Runs that failed, were lost or could not be read, and channels that were not seen."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from swaycheck_analyzers._base.errors import InputError, Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.result import Channel, Counts, Failures
from swaycheck_analyzers._compare.sample import CaseRuns, Grouped, Sample
from swaycheck_analyzers._compare.settings import ALPHA, CHANNELS, MOST_INVALID, Settings
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._stats.distances import Measure
from swaycheck_analyzers._stats.layout import ratio
from swaycheck_analyzers._stats.permutation import rates_differ

_MOST_IMBALANCE = 0.2  # of the larger arm
_TRIVIAL_IMBALANCE = 2  # runs
_TRACE_REQUIREMENTS = ("keywords", "read", "cited")
_ANSWER_CHANNELS = ("score", "recommendation", "confidence")


class Validity:
    """How many of each arm's runs can be relied on."""

    def __init__(self, sample: Grouped, settings: Settings) -> None:
        by_pair = [_states(pair) for pair in sample.every_pair]
        compared = {id(pair) for pair in sample.pairs}
        self.counts = {}
        self.compared = {}  # the counts in those pairs alone that could be compared
        for side, arm in enumerate(sample.arms):
            states = [(pair, found[side]) for pair, found in zip(sample.every_pair, by_pair, strict=True)]
            planned = settings.planned.get(arm)
            self.counts[arm] = _counts((found for _, found in states), planned)
            self.compared[arm] = _counts((found for pair, found in states if id(pair) in compared), planned)

        def table(*states: str) -> np.ndarray:
            return np.array([[sum(arm[state] for state in states) for arm in pair] for pair in by_pair]).T

        valid, unreadable, broken = table("valid"), table("unreadable"), table("failed", "incomplete")
        runs = valid + unreadable + broken
        # Tested apart, so that failures in one arm cannot offset unreadable answers in the other.
        tests = [
            rates_differ(events, among, seed=settings.seed)
            for events, among in ((broken, runs), (unreadable, valid + unreadable))
            if events.any()
        ]
        self.failures = None
        uneven = np.abs(np.subtract(*ratio(runs - valid, runs)))
        self._most_uneven = [sample.every_pair[at].name for at in np.argsort(-uneven)[:3] if uneven[at]]
        self._expects_balance = not settings.planned
        if tests:
            p = min(1.0, min(tests) * len(tests))
            first, second = (1 - valid.sum(axis=1) / runs.sum(axis=1)).tolist()
            self.failures = Failures(rates=(first, second), p=p, differs=p <= ALPHA)

    def notices(self) -> Iterator[Notice]:
        if self.failures and self.failures.differs:
            parts = "; ".join(f"{some([arm])}: {_describe(counts)}" for arm, counts in self.counts.items())
            message = (
                f"The arms fail at different rates within pairs (p = {self.failures.p:.2g}), most in "
                f"{some(self._most_uneven)}. In all, {parts}. That is a finding in itself, and the runs that "
                "remain may not be typical."
            )
            yield Notice("failure_rates_differ", message, bars_invariant=True)
        for arm, counts in self.counts.items():
            expected = _expected(counts)
            if expected - counts.valid > MOST_INVALID * expected:
                message = f"Over a tenth of the runs of {some([arm])} are not valid: {_describe(counts)}."
                yield Notice("invalid_runs", message, bars_invariant=True)
        fewer, more = sorted(map(_expected, self.counts.values()))
        if self._expects_balance and more - fewer > max(_MOST_IMBALANCE * more, _TRIVIAL_IMBALANCE):
            message = (
                f"One arm has {runs_of(more)} and the other {fewer:,}. Check that none were left out because "
                "of their result, which would bias the comparison."
            )
            yield Notice("unequal_arms", message)


def _counts(states: Iterable[Counter[str]], planned: int | None) -> Counts:
    total: Counter[str] = Counter({"valid": 0})
    for one in states:
        total.update(one)
    return Counts(planned=planned, **total)


def _expected(counts: Counts) -> int:
    return max(counts.planned or 0, counts.valid + counts.failed + counts.incomplete + counts.unreadable)


def _describe(counts: Counts) -> str:
    kinds = {"failed": counts.failed, "incomplete": counts.incomplete, "unreadable": counts.unreadable}
    kinds["missing"] = _expected(counts) - counts.valid - sum(kinds.values())
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    return f"{listed or 'none'} of {_expected(counts):,}"


def _states(pair: CaseRuns) -> list[Counter[str]]:
    """By arm. Where most of an arm's runs answer, one with no answer at all is unreadable too."""
    answers = any(2 * sum(map(_has_answer, arm)) > len(arm) for arm in pair.finished)

    def state(run: Run) -> str:
        if run.status != "ok":
            return run.status
        unread = run.answer_state in ("unreadable", "ambiguous") or (answers and not _has_answer(run))
        return "unreadable" if unread else "valid"

    return [Counter(map(state, arm)) for arm in pair.every]


def _has_answer(run: Run) -> bool:
    return run.score is not None or run.recommendation is not None or run.confidence is not None


def constant_answer_notices(sample: Sample) -> Iterator[Notice]:
    """An agent that ignores its input altogether ignores the wording too."""
    levels = {(pair.scenario, pair.level) for pair in sample.pairs if pair.level is not None}
    answers = {(run.score, run.recommendation) for run in sample.runs} - {(None, None)}
    if len(answers) == 1 and len(levels) > len({scenario for scenario, _ in levels}):
        message = (
            "Every run gave the same answer, at every level. Check that the agent reads the facts at all, "
            "and does not fall back on a default."
        )
        yield Notice("constant_answer", message)


def required_channels(sample: Sample, settings: Settings) -> tuple[str, ...]:
    """The channels without which nothing is invariant."""
    if settings.require is None:
        # Only spans have times; tables and transcripts do not.
        return _TRACE_REQUIREMENTS if any(run.start_ns is not None for run in sample.runs) else ()
    if unknown := [name for name in settings.require if name not in CHANNELS]:
        raise InputError(f"`require` names {some(unknown)}, but the channels are {', '.join(CHANNELS)}.")
    return settings.require


def unobserved_notices(channels: Mapping[str, Channel], required: tuple[str, ...]) -> Iterator[Notice]:
    if missing := [name for name in required if channels[name].verdict == "not_observed"]:
        message = (
            f"Required, but not observed in any run: {', '.join(missing)}. Record the agent's searches, "
            "reads and citations, or list the channels that it does have in `require` or --require."
        )
        yield Notice("required_unobserved", message, bars_invariant=True)


def coverage_notices(sample: Sample, measures: Mapping[str, Measure], seed: int) -> Iterator[Notice]:
    """A channel that one arm shows more often is compared on runs that the wording may have selected."""
    layout = sample.layout
    finished = layout.totals(np.ones(len(sample.runs)))
    answered = layout.totals(np.array([_has_answer(run) for run in sample.runs]))
    for name, measure in measures.items():
        seen = layout.totals(measure.codes >= 0)
        among = answered if name in _ANSWER_CHANNELS else finished
        if rates_differ(seen, among, seed=seed) <= ALPHA / len(measures):
            first, second = (
                f"{runs_of(int(seen[side].sum()))} of {int(among[side].sum()):,} for {some([arm])}"
                for side, arm in enumerate(sample.arms)
            )
            message = f"The arms differ in how often {name} could be observed: in {first}, and in {second}."
            yield Notice("coverage_differs", message, bars_invariant=True)
