"""What a figure measures, as far as the words around it say."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from swaycheck_analyzers._audit.facts import number_words as words
from swaycheck_analyzers._audit.facts.quantities import PERCENT, Quantity, find_quantities
from swaycheck_analyzers._base.stopwords import STOP_WORDS
from swaycheck_analyzers._base.words import character_pairs, is_unspaced, singular, split_words

_BEFORE, _AFTER = 200, 80  # characters
_NAME_BEFORE, _NAME_AFTER = 4, 2  # words
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|[\n。！？]")
# A clause ends at a sign, a conjunction or another figure. The 50 of "50-day" is part of a name.
_CLAUSE_END = re.compile(
    r"[,:()|—–=、]| - |\b(?:and|but|while|whereas|with|which|that|as|because|though|although|despite|than"
    r"|versus|vs|against|compared|when|if|or|so|и|а|но)\b"
    rf"|(?<![a-z\d])(?!(?:19|20)\d\d\b)\d(?:[\d.,]*\d)?(?!\d|{'|'.join(words.TENORS)})[a-z]*"
)
_PERIOD = re.compile(r"\bq[1-4]\b|(?<![\d$.,])(?:19|20)\d\d(?![\d%]|[.,]\d)")
_CHANGE = re.compile(rf"{words.CHANGES}|\b(?:yoy|qoq|surg|soar|rall|plung|crash|los[st]|shr[aiu]nk|cut)")
_HEDGE = rf"(?:(?:{'|'.join(words.HEDGES)}) )?"
_LEVEL = re.compile(rf"\b(?:to|from|до|с) {_HEDGE}$|[至到从]$")
_FORMER = re.compile(rf"\bfrom {_HEDGE}$")
_PRESENT = re.compile(rf"\b(?:is|are|now|currently|(?:stands?|sits?) at) (?:at )?{_HEDGE}$")
_DENIED = re.compile(r"(?:\bnot|\bnever|n['’]t) $")
_EXPECTED = re.compile(
    r"\b(?:expect|forecast|target|guid(?:e|ance)|projected|aim(?:s|ed)?\b|plans?\b|will\b)"
)
_HAPPENED = re.compile(r"\b(?:was|were|reported|posted|reached|earned|delivered|generated)\b")
_MONTH = re.compile(rf"\b(?:in|for|during) ({'|'.join(words.MONTH_NAMES)})\b")
_RATE = re.compile(r" (?:a|per|each) (day|week|month|quarter|year)\b(?! ago| earlier| later)")
_PARTICLES = re.compile("[的了为达是至到从约]")
_LINKS = frozenset({"of", "in", "at", "for", "on", "s", "x", "the", "its", "their", "per", "to"})
_NO_NAME = STOP_WORDS.union(
    words.HEDGES, words.SCALES, words.CURRENCIES, words.MONTH_NAMES, words.DIRECTIONS, words.NARRATION
) - {"profit", "loss"}


class Subject(NamedTuple):
    """The stems of the words around a figure."""

    name: frozenset[str]  # the phrase before it, and the one right after it
    clause: frozenset[str]
    periods: frozenset[str]  # years and quarters
    is_change: bool
    months: frozenset[str]
    rate: str | None  # the month of "3% a month"
    standing: frozenset[str]  # of former, present, expected, happened and denied


def same_quantity(stated: Quantity, known: Quantity) -> bool:
    """Return whether two figures are named as one thing, so that one's name is in the other's clause.

    Synonyms are not recognised, and a figure with no name is the same as no other.
    """
    ours, theirs = _subject(stated), _subject(known)
    if not (ours.periods <= theirs.periods or theirs.periods <= ours.periods):
        return False
    if _contradict(ours, theirs):
        return False
    if stated.unit == known.unit == PERCENT and ours.is_change != theirs.is_change:
        return False
    if (stated.unit == PERCENT) != (known.unit == PERCENT) and ours.name != theirs.name:
        return False  # a bare number may be a percentage, but only its exact name shows that
    if not (ours.name and theirs.name and (ours.name <= theirs.clause or theirs.name <= ours.clause)):
        return False
    # "Revenue" may be short for "cloud revenue", but not in a text that gives a figure for each.
    shared = theirs.name & ours.clause
    return ours.name == theirs.name or not any(
        shared <= rival <= ours.clause
        for rival in _names_in(known.passage, known.unit)
        if not rival <= theirs.name or rival == ours.name
    )


def _contradict(ours: Subject, theirs: Subject) -> bool:
    """Return whether a figure under the right name is for another time, or only one text asserts it."""
    said, known = ours.standing, theirs.standing
    return bool(
        (ours.months and theirs.months and ours.months.isdisjoint(theirs.months))
        or (ours.rate and theirs.rate and ours.rate != theirs.rate)
        or ("present" in said and "former" in known)
        or ("happened" in said and "expected" not in said and "expected" in known and "happened" not in known)
        or ("denied" in said) != ("denied" in known)
    )


@lru_cache(maxsize=256)
def _names_in(text: str, unit: str) -> set[frozenset[str]]:
    return {_subject(one).name for one in find_quantities(text) if one.unit == unit and one.is_salient}


def _subject(figure: Quantity) -> Subject:
    text, start, end = figure.passage, figure.start, figure.end
    return _subject_between(text[max(0, start - _BEFORE) : start], figure.text[:1], text[end : end + _AFTER])


@lru_cache(maxsize=4096)
def _subject_between(before: str, sign: str, after: str) -> Subject:
    before, after = _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]
    following = _CLAUSE_END.split(after)[0]
    name = _phrase(_words(following))[:_NAME_AFTER]
    # "Revenue was $2bn, up 5%" and a table's row name their figures some clauses back.
    near, leading = following, []
    for part in reversed(_CLAUSE_END.split(before)):
        near, leading = f"{part} {near}", _words(part)
        if name or _stems(leading):
            break
    while leading and not _stem(leading[-1]):
        leading.pop()
    name += _phrase(leading[::-1][: 3 * _NAME_BEFORE])[:_NAME_BEFORE]
    is_change = sign == "-" or before.endswith("+") or bool(_CHANGE.search(near))
    clause = _words(near)
    initials = (a[0] + b[0] + c[0] for a, b, c in zip(clause, clause[1:], clause[2:], strict=False))  # FCF
    return Subject(
        frozenset(name),
        frozenset([*_stems(clause), *initials]),
        frozenset(_PERIOD.findall(near)),
        is_change and not _LEVEL.search(before),
        frozenset(month[:3] for month in _MONTH.findall(near)),
        rate[1] if (rate := _RATE.match(after)) else None,
        _standing(before, near.removesuffix(following)),
    )


def _standing(before: str, leading: str) -> frozenset[str]:
    marks = {
        "former": _FORMER.search(before),
        "present": _PRESENT.search(before),
        "denied": _DENIED.search(before),
        "expected": _EXPECTED.search(leading),
        "happened": _HAPPENED.search(leading),
    }
    return frozenset(name for name, found in marks.items() if found)


def _words(text: str) -> list[str]:
    found = split_words(_PARTICLES.sub(" ", _PERIOD.sub(" ", text).replace("p/e", "pe")))
    if text.isascii():
        return found
    return [part for word in found for part in (character_pairs(word) if is_unspaced(word) else (word,))]


def _phrase(found: list[str]) -> list[str]:
    """Return the stems of the first words, up to one that is no part of a name."""
    return _stems(takewhile(lambda word: word in _LINKS or _stem(word), found))


def _stems(found: Iterable[str]) -> list[str]:
    return list(filter(None, map(_stem, found)))


@lru_cache(maxsize=2**14)
def _stem(word: str) -> str:
    return "" if len(word) < 2 or word in _NO_NAME else singular(word)[:5]
