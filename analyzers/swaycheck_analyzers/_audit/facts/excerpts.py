"""Finds the sentences of the sources that bear on a claim that has been checked."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from rapidfuzz.distance import Levenshtein

from swaycheck._contract.secrets import redact
from swaycheck_analyzers._audit.facts.calculations import parse_calculation
from swaycheck_analyzers._audit.facts.claims import (
    asserted_figures,
    check_claim,
    find_operand,
    is_constant,
    stated_value,
)
from swaycheck_analyzers._audit.facts.figure_index import Figures, like_figure, supporting_figure
from swaycheck_analyzers._audit.facts.prose import is_label, stated_figures
from swaycheck_analyzers._audit.facts.quantities import Quantity
from swaycheck_analyzers._audit.facts.subjects import same_quantity
from swaycheck_analyzers._audit.journal import Claim

# A sentence supports the figure, holds an operand, has the value under another name, or has another value.
Bearing = Literal["supports", "operand", "same_value", "differs"]
_SENTENCE_END = re.compile(r"\n|[。！？]|[.!?][\"”)*]*(?= +[^\sa-zа-я\d])")
_MOST_COMPARED = 50  # figures
_REACH = 300  # characters on each side of a figure


class GivenText(NamedTuple):
    """A source's text, or with no name, something that an agent was told."""

    name: str | None
    text: str


class Excerpt(NamedTuple):
    """A sentence of a document, in three parts of which the figure is the second."""

    document: GivenText
    bearing: Bearing
    before: str
    marked: str
    after: str


class ExcerptFinder:
    """Looks figures up as the audit does, in redacted texts: a cut could hide a secret from the redactor."""

    def __init__(self) -> None:
        self._figures = cache(lambda text: Figures(redact(text)))
        self._blocks = cache(_matching_blocks)
        self._stated = cache(_stated_by_spelling)

    def of_claim(self, claim: Claim, documents: Sequence[GivenText], *, verified: bool) -> list[Excerpt]:
        """Return the sentences behind a claim's operands, figures or quotation."""
        texts = [self._figures(one.text) for one in documents]
        calculation = parse_calculation(claim.calculation) if claim.calculation else None
        if calculation and len(calculation.operands) > 1:
            found = ((one, find_operand(one, texts)) for one in calculation.operands)
            return [
                self._excerpt(known, "operand", documents)
                for one, known in found
                if known and (known.is_salient or not is_constant(one))
            ]
        if not verified:
            stated = dict.fromkeys(filter(None, (stated_value(claim), *asserted_figures(claim.text))))
            return [one for figure in stated for one in self._nearest(figure, documents)]
        return [
            excerpt
            for fact in check_claim(claim, cited=texts, shown=texts, said=[Figures(claim.text)]).facts
            for excerpt in (
                _quoted(fact, documents)
                if isinstance(fact, str)
                else [self._excerpt(fact, "supports", documents)]
            )
        ]

    def figure_in(self, prose: str, written: str, earlier: int) -> Quantity | None:
        """Return the figure that is `written` in some prose, after `earlier` others that are spelt alike."""
        figures = self._stated(prose).get(written, [])
        return figures[earlier] if earlier < len(figures) else None

    def sentence_of(self, figure: Quantity, prose: str) -> Excerpt:
        """Return the speaker's own sentence around a figure from `figure_in`."""
        return self._excerpt(figure, "supports", [GivenText(None, prose)])

    def of_prose(self, stated: Quantity | str, documents: Sequence[GivenText]) -> list[Excerpt]:
        """Return the sentences behind a figure, or an equation, in a speaker's prose."""
        if isinstance(stated, str):
            return self.of_claim(Claim(calculation=stated), documents, verified=False)
        return list(self._nearest(stated, documents))

    def _nearest(self, figure: Quantity, documents: Sequence[GivenText]) -> Iterator[Excerpt]:
        texts = [self._figures(one.text) for one in documents]
        if known := supporting_figure(figure, texts):
            yield self._excerpt(known, "supports", documents)
        elif known := like_figure(figure, texts):
            yield self._excerpt(known, "same_value", documents)
        elif known := next((one for one in _alike(figure, texts) if same_quantity(figure, one)), None):
            yield self._excerpt(known, "differs", documents)

    def _excerpt(self, figure: Quantity, bearing: Bearing, documents: Sequence[GivenText]) -> Excerpt:
        document = next(
            one for one in documents if figure in self._figures(one.text).by_digits.get(figure.digits, ())
        )
        (text,) = self._figures(document.text).texts
        start, end = figure.start, figure.end
        # The figure's place is in a plain copy of the text, which is shorter where it had "twelve".
        if len(text) != len(figure.passage) or text[start:end].lower() != figure.passage[start:end]:
            blocks = self._blocks(figure.passage, text)
            start = max((to + min(start - at, size) for at, to, size in blocks if at <= start), default=0)
            end = min(to + max(end - at, 0) for at, to, size in blocks if end <= at + size)
        return _sentence(document, bearing, text, start, end)


def _stated_by_spelling(prose: str) -> dict[str, list[Quantity]]:
    """Return the first mention of each figure. One spelling may be two: "20 stores" and "20 to 25%"."""
    first: dict[tuple[float, str], Quantity] = {}
    found: dict[str, list[Quantity]] = {}
    for figure in stated_figures(redact(prose)):
        if first.setdefault((figure.value, figure.unit), figure) is figure:
            found.setdefault(figure.text, []).append(figure)
    return found


def _alike(figure: Quantity, texts: Sequence[Figures]) -> list[Quantity]:
    """Return the nearest measurements in a figure's unit, so that a long text costs little."""
    value, near = figure.value, list[Quantity]()
    for text in texts:
        near += text.between(0, value)[-_MOST_COMPARED:] + text.between(value, math.inf)[:_MOST_COMPARED]
    alike = (one for one in near if one.unit == figure.unit and not is_label(one))
    return sorted(alike, key=lambda one: abs(one.value - value))[:_MOST_COMPARED]


def _matching_blocks(plain: str, text: str) -> list[tuple[int, int, int]]:
    edits = Levenshtein.editops(plain, text, score_hint=64)
    return [(one.a, one.b, one.size) for one in edits.as_matching_blocks()]


def _quoted(wording: str, documents: Sequence[GivenText]) -> list[Excerpt]:
    pattern = re.compile(r"[\W_]+".join(map(re.escape, wording.split())), re.IGNORECASE)
    for document in documents:
        if found := pattern.search(text := redact(document.text)):
            return [_sentence(document, "supports", text, *found.span())]
    return []


def _sentence(document: GivenText, bearing: Bearing, text: str, start: int, end: int) -> Excerpt:
    lead = text[max(start - _REACH, 0) : start]
    # A sentence ends before a capital, which may be the first letter of the marked part.
    ends = [one.end() for one in _SENTENCE_END.finditer(lead + "A")]
    before = lead[ends[-1] :] if ends else "…" * (start > _REACH) + lead
    tail = text[end : end + _REACH]
    stop = _SENTENCE_END.search(tail)
    after = tail[: stop.end()] if stop else tail + "…" * (end + _REACH < len(text))
    return Excerpt(document, bearing, before.lstrip(), text[start:end], after.rstrip())
