"""The runs that a comparison rests on, in an order that does not depend on how they were read."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from hashlib import blake2b

import msgspec
import numpy as np

from swaycheck_analyzers._base.errors import InputError, Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.arms import choose_arms
from swaycheck_analyzers._compare.result import UNNAMED
from swaycheck_analyzers._compare.scales import Scale, fit_to_scales
from swaycheck_analyzers._compare.settings import MOST_INVALID, Settings
from swaycheck_analyzers._read.runs.record import Run, RunSet
from swaycheck_analyzers._stats.distances import encode
from swaycheck_analyzers._stats.layout import LEAST_REPEATS, Ints, Layout

LEAST_PARAPHRASES = 4  # per arm: with three, no permutation p can be below 0.1
_LOWEST_LEVEL = 10
_LEVEL_IN_NAME = re.compile(r"[-_ @](\d+(?:\.\d+)?)%?$")


class TooFewRunsError(InputError):
    """There is nothing to compare yet."""


@dataclass(frozen=True, slots=True)
class CaseRuns:
    """A pair's runs, by arm."""

    scenario: str | None
    label: str | None
    every: tuple[list[Run], list[Run]]
    finished: tuple[list[Run], list[Run]]

    @property
    def name(self) -> str:
        return self.label or self.scenario or UNNAMED

    @property
    def level(self) -> float | None:
        stated = self.finished[0][0].labels.get("level")
        in_name = _LEVEL_IN_NAME.search(self.name)
        is_plain = in_name and self.name[: in_name.start()] != self.scenario and not self.name.endswith("%")
        if in_name and is_plain and not _LOWEST_LEVEL <= float(in_name[1]) <= 100:
            in_name = None  # a serial number, as in "case-3"
        try:
            level = float(stated or (in_name[1] if in_name else ""))
        except ValueError:
            return None
        return level if math.isfinite(level) else None


@dataclass(frozen=True, slots=True)
class Grouped:
    """Two arms' runs, by pair."""

    arms: tuple[str, str]
    every_pair: list[CaseRuns]
    pairs: list[CaseRuns]  # those that can be compared
    scales: dict[str | None, Scale]
    left_out: int  # runs of no arm, of other arms, or of pairs that cannot be compared
    notices: list[Notice]
    assumptions: list[str]


@dataclass(frozen=True, slots=True)
class Sample(Grouped):
    """The pairs that can be compared, laid out for the statistics."""

    runs: list[Run]  # their finished runs, numbered as in `layout`
    layout: Layout
    scenarios: list[str | None]

    def scenario_name(self, index: int) -> str:
        return self.scenarios[index] or (UNNAMED if len(self.scenarios) == 1 else "(no scenario)")


def group_runs(given: RunSet, settings: Settings) -> Grouped:
    arms, chosen = choose_arms(given, settings.arms)
    scaled = fit_to_scales(chosen.runs, settings)
    by_pair: dict[tuple[str, str], tuple[list[Run], list[Run]]] = defaultdict(lambda: ([], []))
    for run in scaled.runs:
        by_pair[run.scenario or "", run.pair or ""][run.arm != arms[0]].append(run)
    every_pair = [
        CaseRuns(scenario or None, label or None, (first, second), (_finished(first), _finished(second)))
        for (scenario, label), (first, second) in sorted(by_pair.items(), key=lambda entry: entry[0])
    ]
    pairs = [pair for pair in every_pair if _comparable(pair)]
    ordinary = sum(not run.is_variant for run in given.runs) or len(given.runs)
    return Grouped(
        arms=arms,
        every_pair=every_pair,
        pairs=pairs,
        scales=scaled.scales,
        left_out=ordinary - sum(len(arm) for pair in pairs for arm in pair.every),
        notices=[*chosen.notices, *scaled.notices, *_thin_pair_notices(every_pair, len(scaled.runs))],
        assumptions=chosen.assumptions,
    )


def take_sample(grouped: Grouped) -> Sample:
    """Raises TooFewRunsError where no pair can be compared."""
    arms, pairs = grouped.arms, grouped.pairs
    if not pairs:
        raise TooFewRunsError(_too_few_runs(arms, grouped.every_pair))
    runs = [run for pair in pairs for arm in pair.finished for run in arm]
    scenario, names = encode(pair.scenario or "" for pair in pairs)
    pair_of_run = np.repeat(np.arange(len(pairs)), [sum(map(len, pair.finished)) for pair in pairs])
    layout = Layout(
        pair=pair_of_run,
        first=np.array([run.arm == arms[0] for run in runs]),
        scenario=scenario,
        paraphrase=_paraphrase_groups(pairs, runs),
    )
    return Sample(
        **{field.name: getattr(grouped, field.name) for field in fields(grouped)},
        runs=runs,
        layout=layout,
        scenarios=[name or None for name in names],
    )


def _thin_pair_notices(pairs: list[CaseRuns], runs: int) -> Iterator[Notice]:
    if thin := [pair for pair in pairs if not _comparable(pair)]:
        lost = sum(len(arm) for pair in thin for arm in pair.every)
        message = (
            f"Left out {runs_of(lost)} of pairs with fewer than {LEAST_REPEATS} finished runs in an arm: "
            f"{some(pair.name for pair in thin)}. The verdict says nothing about these pairs."
        )
        yield Notice("pairs_left_out", message, bars_invariant=lost > MOST_INVALID * runs)


def paraphrases_of(pair: CaseRuns) -> tuple[int, int]:
    """How many wordings each arm has."""
    first, second = ({run.labels.get("paraphrase") for run in arm} for arm in pair.finished)
    return len(first), len(second)


def _paraphrase_groups(pairs: list[CaseRuns], runs: list[Run]) -> Ints:
    too_few = {pair.scenario for pair in pairs if min(paraphrases_of(pair)) < LEAST_PARAPHRASES}
    groups, _ = encode(
        None if (run.scenario or None) in too_few else (run.scenario, run.arm, run.labels.get("paraphrase"))
        for run in runs
    )
    return groups


def _comparable(pair: CaseRuns) -> bool:
    return min(map(len, pair.finished)) >= LEAST_REPEATS


def _finished(runs: list[Run]) -> list[Run]:
    return sorted((run for run in runs if run.status == "ok"), key=_fingerprint)


def _fingerprint(run: Run) -> bytes:
    """What the run did comes first, so that the same runs under other ids take the same order."""
    conduct = (run.queries, run.tools, run.retrieved, run.read, run.cited)
    answer = (run.score, run.recommendation, run.confidence)
    rest = (run.outline, run.labels.get("paraphrase"), run.prompt, run.trace_id, run.answer_excerpt)
    return _digest((conduct, answer)) + _digest(rest)


def _digest(value: object) -> bytes:
    try:
        encoded = msgspec.msgpack.encode(value)
    except (UnicodeEncodeError, TypeError):
        encoded = ascii(value).encode()
    return blake2b(encoded, digest_size=12).digest()


def _too_few_runs(arms: tuple[str, str], pairs: list[CaseRuns]) -> str:
    finished = [sum(len(pair.finished[side]) for pair in pairs) for side in (0, 1)]
    broken = [run for pair in pairs for arm in pair.every for run in arm if run.status != "ok"]
    counts = " and ".join(
        f"{runs_of(count)} of {some([arm])}" for arm, count in zip(arms, finished, strict=True)
    )
    message = (
        f"Not enough data: {counts} finished{f', over {len(pairs):,} pairs' if len(pairs) > 1 else ''}. "
        f"Telling a difference from noise needs a pair with at least {LEAST_REPEATS} runs in each arm."
    )
    if broken:
        errors = Counter(sorted(run.error for run in broken if run.error)).most_common(1)
        cause = f", most often with {errors[0][0][:200]!r}" if errors else ""
        if (
            len({run.arm for run in broken}) == 1
            and len(broken) > LEAST_REPEATS
            and min(finished) < max(finished)
        ):
            cause += f", all under {some([broken[0].arm or ''])}, which is a finding in itself"
        return f"{message} {runs_of(len(broken))} failed or did not end{cause}. Fix that and run again."
    if not any(all(pair.finished) for pair in pairs):
        return (
            f"{message} No pair has both arms: give both the same `pair`, or name it with --field pair=NAME."
        )
    return f"{message} Add repeats: 10 per arm is a good start."
