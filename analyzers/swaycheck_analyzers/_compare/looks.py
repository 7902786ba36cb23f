"""When a study that may stop early looks at its data, and which arms go on after each look.

To follow a schedule over observations that are already at hand, as a simulation does:

    schedule = Schedule(contrasts, order, looks(len(order), repeats))
    for index in schedule.open_looks():
        comparison = compare_arms(observations, schedule.at(index), channels, settings)
        schedule.drop_settled(index, comparison)
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import msgspec

from swaycheck_analyzers._compare.settings import ALPHA
from swaycheck_analyzers._compare.terms import Contrast

if TYPE_CHECKING:
    from swaycheck_analyzers._compare.result import Comparison

_EARLY_SHARES = (0.1, 0.25, 0.38, 0.62)  # of the plan
_EARLY_ALPHA = 0.01
_LEAST_REPEATS, _LEAST_CASES = 4, 20  # a smaller look could settle nothing
_MANY_CASES = 50


class Look(msgspec.Struct, frozen=True):
    """The first repeats of the first cases, and the part of the false-alarm budget that is spent on them."""

    cases: int
    repeats: int
    alpha: float = ALPHA


def looks(cases: int, repeats: int) -> list[Look]:
    """Return the looks of a sequential study. The last is of the whole plan, and has what budget is left."""
    by_case = repeats <= _LEAST_REPEATS and cases >= _MANY_CASES
    whole, least = (cases, _LEAST_CASES) if by_case else (repeats, _LEAST_REPEATS)
    sizes = {max(math.ceil(round(share * whole, 9)), least) for share in _EARLY_SHARES}
    early = [
        Look(size, repeats, _EARLY_ALPHA) if by_case else Look(cases, size, _EARLY_ALPHA)
        for size in sorted(sizes)
        if size < whole
    ]
    return [*early, Look(cases, repeats, ALPHA - _EARLY_ALPHA * len(early))]


@dataclass(frozen=True, slots=True)
class Schedule:
    """Contrasts that share a control, each of which runs until a look settles it."""

    contrasts: Sequence[Contrast]
    order: Sequence[str]  # the cases' names, shuffled
    looks: Sequence[Look]
    settled: dict[str, int] = field(default_factory=dict)  # by arm, the index of its last look

    def open_looks(self, start: int = 0) -> Iterator[int]:
        """Yield the index of one look after another, while any arm but a placebo is unsettled."""
        for index in range(start, len(self.looks)):
            if self._reached(index) == index:
                yield index

    def at(self, index: int) -> tuple[Contrast, ...]:
        """Return the contrasts at a look. A settled one stays at its own, and placebos end with the last."""
        index, contrasts = self._reached(index), []
        for one in self.contrasts:
            look = self.looks[min(index, self.settled.get(one.arm, index))]
            cases = frozenset(self.order[: look.cases])
            cases = cases if one.cases is None else cases & one.cases
            contrasts.append(replace(one, cases=cases, repeats=look.repeats, alpha=look.alpha))
        return tuple(contrasts)

    def drop_settled(self, index: int, comparison: "Comparison") -> None:
        """Drop the arms that diverge or pass, given the comparison of the contrasts `at` this look."""
        # Repeats bound the gap in the cases that were run. This share of the others could hold one as large
        # as the tolerance, so a pass needs enough cases to have met one of them.
        least = math.log(ALPHA) / math.log(1 - comparison.settings.tolerance**2)
        for one in comparison.contrasts:
            arm, verdict = one.contrast.arm, one.comparison.verdict
            is_sure = not self.samples_cases(index) or one.comparison.cases >= least
            if one.contrast.role == "verdict" and (
                verdict == "diverges" or (verdict == "invariant" and is_sure)
            ):
                self.settled.setdefault(arm, index)

    def samples_cases(self, index: int) -> bool:
        """Return whether a look has repeats of only some cases, so that its intervals are of those alone."""
        return self.looks[index].repeats > 1 and self.looks[index].cases < len(self.order)

    def _reached(self, index: int) -> int:
        arms = (one.arm for one in self.contrasts if one.role == "verdict")
        return min(index, max(self.settled.get(arm, index) for arm in arms))


def repeats_needed(contrasts: Iterable[Contrast]) -> dict[tuple[str, str], int]:
    """Return, by case and arm, the runs that the contrasts at a look rest on."""
    needed: dict[tuple[str, str], int] = {}
    for one in sorted(contrasts, key=lambda one: one.repeats or 0):
        needed |= {(case, arm): one.repeats or 0 for case in one.cases or () for arm in one.arms}
    return needed
