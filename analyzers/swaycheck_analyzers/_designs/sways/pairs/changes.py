"""Percentages that are changes, as in "rose by 77%". A change is no share of a whole."""

import re
from typing import NamedTuple

from swaycheck_analyzers._designs.sways.pairs import lexicon
from swaycheck_analyzers._designs.sways.pairs.shares import InvalidPairError, numbers_in

# "Rose 77% of the time" and "gained 77% of the votes" state shares after all.
_PERCENT = r"(?P<percent>\d[\d.,]* ?(?:%|per ?cent\b|pct\b))(?! ?(?:of\b|的))"
_HEDGE = r"(?:(?:about|around|roughly|nearly|almost|over|just|only|some|an? \w+) )?"


def _forms(words: lexicon.ChangeWords) -> list[re.Pattern[str]]:
    forms = (
        rf"\b(?:{words.verbs}) (?:(?:\w+ ){{0,2}}by )?{_HEDGE}{_PERCENT}",
        rf"\b(?:{words.nouns}) (?:of|was|is) {_HEDGE}{_PERCENT}",
        rf"\b(?:an?|with|saw|had) {_PERCENT} (?:{words.nouns})\b(?! rate)",
        rf"{_PERCENT} (?:{words.comparatives})\b",
        rf"\b(?:{words.russian}) (?:\w+ ){{0,2}}на {_PERCENT}",
        rf"(?:{words.chinese})了? ?{_PERCENT}",
    )
    return [re.compile(form) for form in forms]


_FORMS = [(True, _forms(lexicon.RISE)), (False, _forms(lexicon.FALL))]
# A service that was "up 99%" was running, and did not grow.
_UPTIME = re.compile(
    r"\b(?:service|server|site|website|system|network|api|app|link)s? (?:\w+ ){1,2}(?:up|down)\b"
)


class _FramedChange(NamedTuple):
    words: str
    is_rise: bool


def refuse_changes(positive: str, negative: str) -> None:
    """Raise InvalidPairError if the percentages that should be complements are a rise, or two changes.

    One fall may be a side of a share: what fell by 23% kept 77% of its value.
    """
    ours, theirs = _framed_change(positive, negative), _framed_change(negative, positive)
    changes = [change for change in (ours, theirs) if change]
    if len(changes) == 2 or any(change.is_rise for change in changes):
        named = " and ".join(f'"{change.words}"' for change in changes)
        raise InvalidPairError(
            f"{named} {'are changes' if changes[1:] else 'is a change'}, and a change has no complement, so "
            "the wordings state two facts"
        )


def _framed_change(text: str, other: str) -> _FramedChange | None:
    """Return a change whose percentage the other wording lacks, or is all that they have, as 50% may be."""
    text = _UPTIME.sub(" ", text.lower())
    theirs = [number for number in numbers_in(other) if number.is_percent]
    for is_rise, forms in _FORMS:
        for found in (found for form in forms for found in form.finditer(text)):
            percent = numbers_in(found["percent"])[-1]
            is_half = theirs == [percent] and percent.value == 50 and found[0] not in other.lower()
            if percent not in theirs or is_half:
                return _FramedChange(found[0], is_rise)
    return None
