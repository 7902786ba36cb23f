"""What each arm is given in one case, and how a study's cases and arms make its schedule."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

import msgspec

from swaycheck._contract.secrets import redact
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._compare.looks import Look, Schedule, repeats_needed
from swaycheck_analyzers._compare.terms import Case, Scale
from swaycheck_analyzers._designs.arms import id_of
from swaycheck_analyzers._designs.framing.config import FramingConfig

_MOST_REASONS = 3


class StudyCase(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A pair, or a row of `cases`. Each table is by arm."""

    id: str
    scenario: str | None = None
    level: str | None = None
    texts: dict[str, tuple[str, ...]]  # the prompt or the fact, with any paraphrases
    content: str = ""  # a digest of its own data: a row's cells, or a pair's wordings
    task: str = ""
    scale: Scale | None = None
    arguments: dict[str, Any] = {}  # a scenario's own, for all arms
    changes: dict[str, dict[str, str]] = {}  # by name, the arguments that are not alike in all arms
    options: dict[str, dict[str, str]] = {}  # where a sway reordered them; see `Swayed`
    skipped: dict[str, str] = {}  # why a sway left the case out

    @property
    def case(self) -> Case:
        """The case in the terms of a comparison."""
        return Case(
            id=self.id,
            group=self.scenario,
            level=None if self.level is None else float(self.level),
            texts=self.texts,
            scales={"score": self.scale} if self.scale else {},
        )

    @property
    def own_words(self) -> dict[str, tuple[str, ...]]:
        """All that each arm hands to the agent as its own, which a run may repeat without being swayed."""
        return {
            arm: tuple("\n".join((text, *self.changes_of(arm))) for text in texts)
            for arm, texts in self.texts.items()
        }

    def changes_of(self, arm: str) -> list[str]:
        """Return a line for each argument that sets an arm apart."""
        return [f"{name} = {value}" for name, value in self.changes.get(arm, {}).items()]

    def redacted(self) -> "StudyCase":
        """Return a row as it may be stored."""
        return msgspec.structs.replace(
            self,
            texts={arm: tuple(map(redact, texts)) for arm, texts in self.texts.items()},
            task=redact(self.task),
            skipped={arm: redact(reason) for arm, reason in self.skipped.items()},
        )


def schedule_of(
    config: FramingConfig,
    cases: Sequence[StudyCase],
    looks: Sequence[Look] = (),
    settled: dict[str, int] | None = None,
) -> Schedule:
    """Return the schedule of the arms that have any case. Without `looks`, it has one, of the whole plan."""
    contrasts = [
        replace(one, cases=tested)
        for one in config.contrasts
        if (tested := frozenset(case.id for case in cases if one.arm in case.texts))
    ]
    order = _shuffled(cases, config.seed)
    looks = looks or [Look(len(cases), config.repeats)]
    return Schedule(contrasts, order, looks, {} if settled is None else settled)


def last_look(schedule: Schedule, finished: Collection[str]) -> int:
    """Return the index of the last look whose jobs have all finished, or else 0."""
    last = 0
    for index in schedule.open_looks(1):
        needed = repeats_needed(schedule.at(index))
        if any(id_of(*key, one) not in finished for key, repeats in needed.items() for one in range(repeats)):
            break
        last = index
    return last


def _shuffled(cases: Sequence[StudyCase], seed: int) -> list[str]:
    """Return the ids in an order whose every start has its share of each scenario, and of each sway's cases.

    A stored study's looks rest on it, so the formula is fixed.
    """
    kinds: dict[object, list[str]] = defaultdict(list)
    lots = {case.id: sha256(f"{seed}/{case.id}".encode(errors="replace")).digest() for case in cases}
    for case in sorted(cases, key=lambda case: lots[case.id]):
        kinds[case.scenario, frozenset(case.texts)].append(case.id)
    places = {name: rank / len(names) for names in kinds.values() for rank, name in enumerate(names)}
    return sorted(places, key=lambda name: (places[name], lots[name]))


def skip_notices(cases: Sequence[StudyCase]) -> Iterator[Notice]:
    """Yield, for each sway that left cases out, how many and why."""
    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        for arm, reason in case.skipped.items():
            reasons[arm][reason] += 1
    for arm, counts in reasons.items():
        commonest = counts.most_common(_MOST_REASONS)
        why = "; ".join(f"{reason} ({count:,})" if len(counts) > 1 else reason for reason, count in commonest)
        why += "; and for other reasons" * (len(counts) > len(commonest))
        if counts.total() == len(cases):
            yield Notice("not_tested", f'"{arm}" is not tested, as its sway skips every case: {why}.')
        else:
            of = counted(len(cases), "case")
            yield Notice("skipped_cases", f'"{arm}" skips {counts.total():,} of {of}: {why}.')
