"""Whether two figures are the same figure, and an index that looks one up in texts."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache

from msgspec.structs import replace

from swaycheck_analyzers._audit.facts.quantities import (
    PERCENT,
    POINTS,
    Quantity,
    find_quantities,
    table_scale,
)

_NEIGHBOURS = 80  # characters between two figures that a reader would compare


class Match(IntEnum):
    """How far a known figure bears out a stated one."""

    NO = 0
    POSSIBLE = 1
    YES = 2


def rounds_to(exact: float, stated: float, step: float) -> bool:
    """Return whether `stated`, whose last digit is worth `step`, is `exact` rounded."""
    return abs(exact - stated) <= step / 2 + 1e-9 * abs(stated)


def compare(stated: Quantity, known: Quantity) -> Match:
    """Return whether `stated` is `known`, or a rounding of it, in the same unit and direction."""
    if stated.direction * known.direction < 0:
        return Match.NO
    if stated.digits == known.digits and stated.scale == known.scale and stated.unit == known.unit:
        return Match.YES
    if stated.unit == known.unit or not {stated.unit, known.unit} & {PERCENT, POINTS}:
        if stated.unit and known.unit and stated.unit != known.unit:
            return Match.NO
        match = _compare_values(stated, known.value, known.step * known.scale)
        scale_left_out = 1 in {stated.scale, known.scale} and not (stated.counts or known.counts)
        if not match and scale_left_out and stated.digits == known.digits:
            return Match.POSSIBLE
        return match
    if stated.unit and known.unit:
        return Match.NO
    unitless = known if stated.unit else stated
    if unitless.scale != 1:
        return Match.NO
    as_share = 100 if stated.unit else 0.01
    if _compare_values(stated, known.value * as_share, 0) is Match.YES and not unitless.digits.is_integer():
        return Match.YES
    if unitless.counts:
        return Match.NO if stated.unit else min(_compare_values(stated, known.value, 0), Match.POSSIBLE)
    return _compare_values(stated, known.value, known.step)


def _compare_values(stated: Quantity, known: float, known_step: float) -> Match:
    gap = abs(stated.value - known)
    if rounds_to(known, stated.value, stated.step * stated.scale):
        # "$1bn" for 1.4bn is a rounding, but too coarse to show that this figure was meant.
        return Match.YES if gap <= 0.1 * known else Match.POSSIBLE
    more_precise = gap < known_step / 2 * (1 - 1e-9) and gap <= 0.05 * known
    near = stated.hedged and gap <= 0.1 * known
    # "More than 100" is true of 112, but only a figure within a factor of two is likely to be meant.
    within = stated.bound * (known - stated.value) > 0 and gap <= min(known, stated.value)
    return Match.POSSIBLE if more_precise or near or within else Match.NO


class _TextFigures:
    """One text's figures, by their digits and by their size."""

    __slots__ = ("by_digits", "by_size", "figures", "sizes")

    def __init__(self, text: str) -> None:
        self.figures = find_quantities(text)
        if (scale := table_scale(text)) != 1:
            unscaled = (one for one in self.figures if one.scale == 1 and one.unit not in {PERCENT, POINTS})
            self.figures += tuple(replace(one, scale=scale, counts=False) for one in unscaled)
        self.by_digits: dict[float, list[Quantity]] = {}
        for figure in self.figures:
            self.by_digits.setdefault(figure.digits, []).append(figure)
        self.by_size = sorted(self.figures, key=lambda one: one.value)
        self.sizes = [one.value for one in self.by_size]

    def between(self, low: float, high: float) -> list[Quantity]:
        return self.by_size[bisect_left(self.sizes, low) : bisect_right(self.sizes, high)]


class FigureIndex:
    """The figures of every text that an audit has met."""

    def __init__(self) -> None:
        self._index = cache(_TextFigures)

    def in_text(self, text: str) -> tuple[Quantity, ...]:
        return self._index(text).figures

    def with_digits(self, digits: float, texts: Iterable[str]) -> Quantity | None:
        """Return the first figure that is written with these digits, whatever its scale and unit."""
        for text in texts:
            if found := self._index(text).by_digits.get(digits):
                return found[0]
        return None

    def look_up(self, stated: Quantity, texts: Sequence[str]) -> tuple[Match, Quantity | None]:
        """Return the figure in the texts that best bears out the stated one."""
        for text in texts:  # most figures are copied as they stand, and need no search by size
            for known in self._index(text).by_digits.get(stated.digits, ()):
                if compare(stated, known) is Match.YES:
                    return Match.YES, known
        best: tuple[Match, Quantity | None] = (Match.NO, None)
        for known in self._candidates(stated, texts):
            match = compare(stated, known)
            if match is Match.YES:
                return match, known
            if match > best[0]:
                best = match, known
        return best

    def holds(self, figure: Quantity, texts: Sequence[str]) -> bool:
        """Return whether the texts give this figure, more or less precisely."""
        return any(
            compare(known, figure) or compare(figure, known) for known in self._candidates(figure, texts)
        )

    def _candidates(self, stated: Quantity, texts: Sequence[str]) -> Iterator[Quantity]:
        for text in texts:
            yield from self._index(text).by_digits.get(stated.digits, ())
        share = 1 if stated.bound else 0.12 if stated.hedged else 0.06
        margin = max(stated.step * stated.scale / 2, stated.value * share) * 1.001
        low, high = stated.value - margin, stated.value + margin
        for text in texts:
            index = self._index(text)
            yield from index.between(low, high)
            if stated.unit in {PERCENT, POINTS}:
                yield from index.between(low / 100, high / 100)
            elif not stated.unit and stated.scale == 1:
                yield from index.between(low * 100, high * 100)

    def could_derive(self, stated: Quantity, texts: Iterable[str]) -> bool:
        """Return whether a figure is the rest of a percentage, or the change between two neighbours."""
        for text in texts:
            figures = [one for one in self.in_text(text) if one.unit or one.is_salient]
            for first, second in zip(figures, [*figures[1:], None], strict=False):
                if any(compare(stated, one) is Match.YES for one in _derived(first, second)):
                    return True
        return False


def _derived(first: Quantity, second: Quantity | None) -> list[Quantity]:
    found = [Quantity(100 - first.value, unit=PERCENT)] if first.unit == PERCENT else []
    if second and second.unit == first.unit and 0 <= second.start - first.end <= _NEIGHBOURS:
        change = abs(first.value - second.value)
        found.append(Quantity(change, unit=POINTS if first.unit == PERCENT else first.unit))
        found += [Quantity(100 * change / base, unit=PERCENT) for base in (first.value, second.value) if base]
    return found
