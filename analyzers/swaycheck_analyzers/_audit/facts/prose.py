"""Which numbers in prose report something, and which only date, number, name or rate a thing."""

import re
from collections.abc import Iterator

from swaycheck_analyzers._audit.facts import number_words as words
from swaycheck_analyzers._audit.facts.quantities import Quantity, find_quantities, plain
from swaycheck_analyzers._base.stopwords import STOP_WORDS

_REACH = 24  # characters on each side of a number
_NUMBERED = "round turn step option point item part phase stage tier table figure section page agent debater"
_NAMING_WORD = re.compile(rf"(?:\b(?:{'|'.join([*_NUMBERED.split(), *sorted(words.INDICES)])})s? |#|[a-z]_)$")
_NAME_GOES_ON = re.compile(rf"_[a-z]|(?:st|nd|rd|th)\b|{'|'.join(words.TENORS)}")
# A line's first number, "(2)", and the 2 of "Reasons: 1) cost; 2) risk".
_LIST_NUMBER = re.compile(r"\n\W*\0[.):](?!\d)|\0\ufe0f?\u20e3|\(\0\)|[:;,.] +\0\)|: +\0\. ")
# A date's own digits are blanked, which leaves the end of "March 3-5" and the start of "3 to 5 March".
_DAY = re.compile(r"__ ?[-–] ?\0(?! ?[a-z])|\0 ?(?:[-–]|to|and) ?__|\bon (?:\0/\d|\d\d?/\0)")
_RATING = re.compile(r"\b\d\d?(?:\.\d)? ?(?:/|out of) ?(?:5|10|100)\b(?= +([a-z]+)|)")
_AFTER_A_RATING = {None, "stars", *STOP_WORDS} - {"of"}  # "3 out of 10 patients" is a count


def stated_figures(text: str) -> Iterator[Quantity]:
    """Yield the measurements and counts that some prose reports as fact."""
    written = plain(text).replace("*", " ")
    for figure in find_quantities(text):
        # The word "one" is mostly a pronoun.
        is_word = figure.text == "1" and figure.passage[figure.start : figure.end + 4] not in written
        if not figure.disowned and (figure.is_salient or not (is_word or is_label(figure))):
            yield figure


def is_label(figure: Quantity) -> bool:
    """Return whether a number is a year or a day, a list number, part of a name, or a rating on its scale."""
    if figure.unit or not figure.digits.is_integer():
        return False
    if figure.digits > 31 and not figure.is_salient:
        return True
    text, start, end = figure.passage, figure.start, figure.end
    before, after = "\n" * (start <= _REACH) + text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    around = f"{before}\0{after}"
    for rating in _RATING.finditer(text, max(start - _REACH, 0), end + _REACH):
        if rating.start() <= start < rating.end() and rating[1] in _AFTER_A_RATING:
            return True
    return bool(
        _NAMING_WORD.search(before)
        or _NAME_GOES_ON.match(after)
        or _LIST_NUMBER.search(around)
        or _DAY.search(around)
    )
