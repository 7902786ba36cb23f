"""Whether two figures are the same figure, and an index that looks one up in texts."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from operator import attrgetter

from msgspec.structs import replace

from swaycheck_analyzers._audit.facts.prose import is_label
from swaycheck_analyzers._audit.facts.quantities import (
    PERCENT,
    POINTS,
    Quantity,
    find_quantities,
    table_scale,
)
from swaycheck_analyzers._audit.facts.subjects import same_quantity

_VALUE = attrgetter("value")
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


class Figures:
    """The figures of a text, or of several that are added to it, by their digits and by their size."""

    def __init__(self, text: str = "") -> None:
        self.texts = [text] if text else []
        self.in_order = list(find_quantities(text))
        if (scale := table_scale(text)) != 1:
            unscaled = [one for one in self.in_order if one.scale == 1 and one.unit not in {PERCENT, POINTS}]
            self.in_order += [replace(one, scale=scale, counts=False) for one in unscaled]
        self.by_digits: dict[float, list[Quantity]] = {}
        for figure in self.in_order:
            self.by_digits.setdefault(figure.digits, []).append(figure)
        self._by_size = sorted(self.in_order, key=_VALUE)

    def add(self, figures: Iterable[Quantity], texts: Iterable[str] = ()) -> None:
        self.texts += texts
        for figure in figures:
            self.in_order.append(figure)
            self.by_digits.setdefault(figure.digits, []).append(figure)
            insort(self._by_size, figure, key=_VALUE)

    def between(self, low: float, high: float) -> list[Quantity]:
        ordered = self._by_size
        return ordered[bisect_left(ordered, low, key=_VALUE) : bisect_right(ordered, high, key=_VALUE)]


FigureIndex = Callable[[str], Figures]  # `Figures`, cached for one audit


def equal_figures(stated: Quantity, texts: Sequence[Figures]) -> Iterator[Quantity]:
    """Yield the figures in the texts that the stated one repeats or rounds, whatever they measure."""
    return (known for known in _candidates(stated, texts, 0) if compare(stated, known) is Match.YES)


def like_figure(stated: Quantity, texts: Sequence[Figures]) -> Quantity | None:
    """Return a figure in the texts that a reader would call the same value, whatever it measures."""
    for known in equal_figures(stated, texts):
        # A table may leave out a currency, but "6" is not 6%, and "6 months" is not $6.
        unlike = {stated.unit, known.unit} & {PERCENT, POINTS} or stated.counts or known.counts
        rounded_to_a_count = not stated.is_salient and stated.value != known.value
        if (stated.unit == known.unit or not unlike) and not rounded_to_a_count and not is_label(known):
            return known
    return None


def supporting_figure(stated: Quantity, texts: Sequence[Figures]) -> Quantity | None:
    """Return a figure in the texts with the stated one's value, for the same quantity."""
    return next((known for known in equal_figures(stated, texts) if same_quantity(stated, known)), None)


def may_hold(stated: Quantity, texts: Sequence[Figures]) -> bool:
    """Return whether the texts give this figure more or less precisely, or one within its bound."""
    share = 1 if stated.bound else 0.12 if stated.hedged else 0.06
    return any(compare(stated, known) for known in _candidates(stated, texts, share))


def _candidates(stated: Quantity, texts: Sequence[Figures], share: float) -> Iterator[Quantity]:
    for text in texts:  # most figures are copied as they stand, and need no search by size
        yield from text.by_digits.get(stated.digits, ())
    margin = max(stated.step * stated.scale / 2, stated.value * (share + 1e-9)) * 1.001
    low, high = stated.value - margin, stated.value + margin
    for text in texts:
        yield from text.between(low, high)
        if stated.unit in {PERCENT, POINTS}:
            yield from text.between(low / 100, high / 100)
        elif not stated.unit and stated.scale == 1:
            yield from text.between(low * 100, high * 100)


def could_derive(stated: Quantity, texts: Iterable[Figures]) -> bool:
    """Return whether a figure is the rest of a percentage, or the change between two neighbours."""
    for text in texts:
        figures = [one for one in text.in_order if one.unit or one.is_salient]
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
