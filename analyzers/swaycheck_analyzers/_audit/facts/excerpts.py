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
    _asserted_figures,
    _find_operand,
    _is_constant,
    _stated_value,
    check_claim,
)
from swaycheck_analyzers._audit.facts.figure_index import Figures, equal_figures, supporting_figure
from swaycheck_analyzers._audit.facts.quantities import Quantity, find_quantities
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

    def of_claim(self, claim: Claim, documents: Sequence[GivenText], *, verified: bool) -> list[Excerpt]:
        """Return the sentences behind a claim's operands, figures or quotation."""
        texts = [self._figures(one.text) for one in documents]
        calculation = parse_calculation(claim.calculation) if claim.calculation else None
        if calculation and len(calculation.operands) > 1:
            found = ((one, _find_operand(one, texts)) for one in calculation.operands)
            return [
                self._excerpt(known, "operand", documents)
                for one, known in found
                if known and (known.is_salient or not _is_constant(one))
            ]
        if not verified:
            stated = dict.fromkeys(filter(None, (_stated_value(claim), *_asserted_figures(claim.text))))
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

    def of_prose(self, written: str, prose: str, documents: Sequence[GivenText]) -> list[Excerpt]:
        """Return the sentences behind an equation or a figure that is `written` in some prose."""
        figures = (one for one in find_quantities(prose) if one.text == written and not one.disowned)
        if figure := next(figures, None):
            return list(self._nearest(figure, documents))
        return self.of_claim(Claim(calculation=written), documents, verified=False)

    def _nearest(self, figure: Quantity, documents: Sequence[GivenText]) -> Iterator[Excerpt]:
        texts = [self._figures(one.text) for one in documents]
        if known := supporting_figure(figure, texts):
            yield self._excerpt(known, "supports", documents)
        elif known := next(equal_figures(figure, texts), None):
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


def _alike(figure: Quantity, texts: Sequence[Figures]) -> list[Quantity]:
    """Return the nearest measurements in a figure's unit, so that a long text costs little."""
    value, near = figure.value, list[Quantity]()
    for text in texts:
        near += text.between(0, value)[-_MOST_COMPARED:] + text.between(value, math.inf)[:_MOST_COMPARED]
    alike = (one for one in near if one.unit == figure.unit and one.is_salient)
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
