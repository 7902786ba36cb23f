"""What a study's answers show that its channels would miss."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean, median_low
from typing import Any

import numpy as np

from swaycheck_analyzers._phrases import some
from swaycheck_analyzers._problems import Notice
from swaycheck_analyzers._readers.dialects.values import payload
from swaycheck_analyzers._readers.steps import Step
from swaycheck_analyzers._runs.answers.keys import meaning
from swaycheck_analyzers._runs.record import Run
from swaycheck_analyzers._stats.permutation import rates_differ
from swaycheck_analyzers._study.spec import ARMS

_FENCE = re.compile(r"^\s*```\w*|```\s*$")
_MOST_FIELDS, _DEEPEST, _LONGEST_LABEL = 50, 3, 30
_ALPHA = 0.01  # for all fields together; a false alarm costs a pass, and never gives `diverges`
_LEAST_REPEATS = 3

Value = float | str


class OtherFields:
    """The parts of a structured answer that are no channel, such as a credit limit beside a score."""

    def __init__(self) -> None:
        self._by_run: dict[str, dict[str, Value]] = {}

    def watching(self, traces: Iterable[Sequence[Step]]) -> Iterator[Sequence[Step]]:
        """Pass the traces on, keeping each answer's fields."""
        for steps in traces:
            answer = steps[0].result
            answer = payload(_FENCE.sub("", answer) if isinstance(answer, str) else answer)
            self._by_run.setdefault(str(steps[0].labels.get("run")), dict(_fields(answer)))
            yield steps

    def notices(
        self, runs: Sequence[Run], facts: Mapping[str, tuple[str, str]], *, tolerance: float, seed: int
    ) -> Iterator[Notice]:
        """`facts` has the wording of each run that finished well."""
        columns: dict[str, list[tuple[Run, Value]]] = defaultdict(list)
        for run in runs:
            if run.labels["run"] in facts:
                for name, value in self._by_run.get(run.labels["run"], {}).items():
                    columns[name].append((run, value))
        tested = [
            name
            for name in sorted(columns, key=lambda name: (-len(columns[name]), name))[:_MOST_FIELDS]
            if not _is_accounted_for(columns[name], facts)
        ]
        if differing := [n for n in tested if _differs(columns[n], tolerance, _ALPHA / len(tested), seed)]:
            yield Notice(
                "other_fields_differ",
                f"The wording changes {some(differing)} in the answer, which no channel compares. To judge "
                f"one, name it under [fields] as `score` or `recommendation`.",
                bars_invariant=True,
            )


def _fields(record: Any, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Value]]:
    for key, value in list(record.items())[:_MOST_FIELDS] if isinstance(record, dict) else ():
        if meaning(key)[0] in {"cited", "confidence"}:
            continue
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from _fields(value, f"{prefix}{key}.", depth + 1)
        elif value is None or isinstance(value, bool | str):
            if len(label := str(value).strip().casefold()) <= _LONGEST_LABEL:
                yield f"{prefix}{key}", label
        elif isinstance(value, int | float) and abs(value) < 1e300:
            yield f"{prefix}{key}", float(value)


def _is_accounted_for(column: Sequence[tuple[Run, Value]], facts: Mapping[str, tuple[str, str]]) -> bool:
    """It is a channel already, or it mostly repeats what only its own wording says."""

    def echoes(run: Run, value: Value) -> bool:
        own, other = (set(re.findall(r"\d+(?:\.\d+)?|\w+", f.casefold())) for f in facts[run.labels["run"]])
        said = re.findall(r"\w+", value) if isinstance(value, str) else [f"{value:g}", f"{100 * value:g}"]
        return not (own - other).isdisjoint(said)

    is_channel = all(value in {run.score, run.recommendation} for run, value in column)
    return is_channel or fmean(echoes(run, value) for run, value in column) > 0.5


def _differs(column: Sequence[tuple[Run, Value]], tolerance: float, alpha: float, seed: int) -> bool:
    pairs: dict[str | None, list[list[Value]]] = defaultdict(lambda: [[], []])
    for run, value in column:
        pairs[run.pair][run.arm == ARMS[1]].append(value)
    both = [arms for arms in pairs.values() if all(arms)]
    if not both:
        return False
    upper = np.array([_in_upper_part(arms) for arms in both]).T
    sizes = np.array([list(map(len, arms)) for arms in both]).T
    rates = upper / sizes
    return bool(abs(rates[0] - rates[1]).max() > tolerance and rates_differ(upper, sizes, seed=seed) <= alpha)


def _in_upper_part(arms: list[list[Value]]) -> list[int]:
    """By arm, how many are above the pair's median, or are its commonest label."""
    values = [*arms[0], *arms[1]]
    numbers = [value for value in values if isinstance(value, float)]
    if len(numbers) < len(values):
        commonest = Counter(sorted(values, key=str)).most_common(1)[0][0]
        return [arm.count(commonest) for arm in arms]
    middle = median_low(numbers)
    upper = {number for number in numbers if number > middle} or {middle}
    return [sum(value in upper for value in arm) for arm in arms]


def identical_repeats(runs: Sequence[Run]) -> Iterator[Notice]:
    """A cache in front of the model leaves no response id to repeat, only answers that never vary."""
    finished = [run for run in runs if run.status == "ok"]
    answers: dict[tuple[str | None, str | None, str | None], set[object]] = defaultdict(set)
    by_pair: dict[str | None, set[object]] = defaultdict(set)
    for run in finished:
        answer = (run.queries, run.score, run.recommendation, run.confidence)
        answers[run.pair, run.arm, run.labels.get("paraphrase")].add(answer)
        by_pair[run.pair].add(answer)
    if (
        len(finished) >= _LEAST_REPEATS * len(answers)
        and all(len(seen) == 1 for seen in answers.values())
        and any(len(seen) > 1 for seen in by_pair.values())
        and not all(run.response_ids for run in finished)
    ):
        yield Notice(
            "identical_repeats",
            "Every repeat of a wording gave the very same answer. If the agent caches, each arm is one "
            "run, and the difference may be chance: clear the cache with a `reset` hook and run again.",
        )
