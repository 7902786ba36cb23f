"""Looks a figure up in texts, reading each text only once."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from swaycheck_analyzers._audit.facts.matching import Match, compare
from swaycheck_analyzers._audit.facts.quantities import (
    PERCENT,
    POINTS,
    Quantity,
    find_quantities,
    table_scale,
)

_NEIGHBOURS = 80  # characters between two figures that a reader would compare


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
        """The first figure that is written with these digits, whatever its scale and unit."""
        for text in texts:
            if found := self._index(text).by_digits.get(digits):
                return found[0]
        return None

    def look_up(self, stated: Quantity, texts: Sequence[str]) -> tuple[Match, Quantity | None]:
        """The figure in the texts that best bears out the stated one."""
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
        """Whether the texts give this figure, more or less precisely."""
        return any(
            compare(known, figure) or compare(figure, known) for known in self._candidates(figure, texts)
        )

    def _candidates(self, stated: Quantity, texts: Sequence[str]) -> Iterator[Quantity]:
        for text in texts:
            yield from self._index(text).by_digits.get(stated.digits, ())
        share = 1 if stated.bound else 0.12 if stated.hedged else 0.06
        reach = max(stated.step * stated.scale / 2, stated.value * share) * 1.001
        low, high = stated.value - reach, stated.value + reach
        for text in texts:
            index = self._index(text)
            yield from index.between(low, high)
            if stated.unit in {PERCENT, POINTS}:
                yield from index.between(low / 100, high / 100)
            elif not stated.unit and stated.scale == 1:
                yield from index.between(low * 100, high * 100)

    def could_derive(self, stated: Quantity, texts: Iterable[str]) -> bool:
        """Whether it is the rest of a percentage, or the change between two neighbouring figures."""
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
