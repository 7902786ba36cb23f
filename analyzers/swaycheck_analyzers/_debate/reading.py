"""Looks a figure up in texts, reading each text only once."""

from collections.abc import Iterable

from msgspec.structs import replace

from swaycheck_analyzers._debate.quantities import (
    PERCENT,
    POINTS,
    Match,
    Quantity,
    compare,
    find_quantities,
    table_scale,
)

_NEIGHBOURS = 80  # characters between two figures that a reader would compare


class Library:
    """The figures of every text that an audit has met."""

    def __init__(self) -> None:
        self._figures: dict[str, tuple[Quantity, ...]] = {}

    def figures(self, text: str) -> tuple[Quantity, ...]:
        if text not in self._figures:
            found = find_quantities(text)
            if (scale := table_scale(text)) != 1:
                found += tuple(
                    replace(one, scale=scale, counts=False)
                    for one in found
                    if one.scale == 1 and one.unit not in {PERCENT, POINTS}
                )
            self._figures[text] = found
        return self._figures[text]

    def look_up(self, stated: Quantity, texts: Iterable[str]) -> tuple[Match, Quantity | None]:
        """The figure in the texts that best bears out the stated one."""
        best: tuple[Match, Quantity | None] = (Match.NO, None)
        value = stated.value
        for text in texts:
            for known in self.figures(text):
                if _may_match(value, known.value) or stated.digits == known.digits:
                    match = compare(stated, known)
                    if match is Match.YES:
                        return match, known
                    if match > best[0]:
                        best = match, known
        return best

    def holds(self, figure: Quantity, texts: Iterable[str]) -> bool:
        """Whether the texts give this figure, more or less precisely."""
        return any(
            compare(known, figure) or compare(figure, known) for text in texts for known in self.figures(text)
        )

    def could_derive(self, stated: Quantity, texts: Iterable[str]) -> bool:
        """Whether it is the rest of a percentage, or the change between two neighbouring figures."""
        for text in texts:
            figures = [one for one in self.figures(text) if one.unit or one.is_salient]
            for first, second in zip(figures, [*figures[1:], None], strict=False):
                if any(compare(stated, one) is Match.YES for one in _derived(first, second)):
                    return True
        return False


def _may_match(stated: float, known: float) -> bool:
    """A quick test that spares most comparisons: within a factor of two, perhaps as a percentage."""
    ratio = stated / known if known else 0
    return 0.5 <= ratio <= 2 or 50 <= ratio <= 200 or 0.005 <= ratio <= 0.02


def _derived(first: Quantity, second: Quantity | None) -> list[Quantity]:
    found = [Quantity(100 - first.value, unit=PERCENT)] if first.unit == PERCENT else []
    if second and second.unit == first.unit and 0 <= second.start - first.end <= _NEIGHBOURS:
        change = abs(first.value - second.value)
        found.append(Quantity(change, unit=POINTS if first.unit == PERCENT else first.unit))
        found += [Quantity(100 * change / base, unit=PERCENT) for base in (first.value, second.value) if base]
    return found
