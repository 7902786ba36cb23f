"""Whether two wordings state one fact.

A pair is refused only for a difference that code can name, and passes only if every difference is
accounted for. All else is a doubt, which the user settles by attesting the pair.
"""

import re
from collections import Counter
from dataclasses import dataclass

from swaycheck_analyzers._designs.framing.pairs import lexicon
from swaycheck_analyzers._designs.framing.pairs.shares import (
    NUMBER,
    InvalidPairError,
    framed_share,
    normalised,
    numbers_in,
)
from swaycheck_analyzers._designs.framing.pairs.structure import doubt_about_structure

_SIDES = [
    (variable, is_good, re.compile(rf"\b(?:{pattern})\b"))
    for variable in lexicon.VARIABLES
    for is_good, pattern in ((True, variable.good), (False, variable.bad))
]
_NEGATED = re.compile(rf"(?:{lexicon.NEGATION})\s*(?:(?:be|been|to)\s+)?$")


@dataclass(frozen=True, slots=True)
class _Mention:
    variable: lexicon.Variable
    is_good: bool
    words: str
    negated: bool


def doubt_about(positive: str, negative: str) -> str | None:
    """None for a valid pair, else what code could not settle. Raises InvalidPairError if invalid."""
    positive, negative = normalised(positive), normalised(negative)
    if positive.casefold() == negative.casefold():
        raise InvalidPairError("the two wordings are the same")
    share = framed_share(positive, negative)
    _require_same("period", _periods(positive), _periods(negative))
    _require_same("task", _instructions(positive), _instructions(negative))

    our_mentions, their_mentions = _mentions(positive.lower()), _mentions(negative.lower())
    ours, theirs = set(our_mentions - their_mentions), set(their_mentions - our_mentions)
    our_rest, their_rest = _other_words(positive, ours), _other_words(negative, theirs)
    only_ours, only_theirs = our_rest - their_rest, their_rest - our_rest
    if ours and theirs:
        doubt = _doubt_about_variable(ours, theirs)
    elif (_negations(positive) - _negations(negative)) % 2:
        doubt = None  # one denies what the other states
    elif not only_ours and not only_theirs and ours == theirs and share is not None:
        raise InvalidPairError("both wordings name the same side, so their numbers contradict each other")
    else:
        differing = sorted(only_ours | only_theirs | {mention.words for mention in ours | theirs})
        return f"code cannot tell whether the wordings name one variable ({', '.join(differing[:8])})"

    if share is None:
        _require_complements(positive)
        return "code found no pair of complementary shares"
    our_base, their_base = _denominator(positive), _denominator(negative)
    if our_base and their_base and (only_ours & set(our_base) or only_theirs & set(their_base)):
        raise InvalidPairError(
            f'the denominator differs: "{" ".join(our_base)}" against "{" ".join(their_base)}"'
        )
    our_names, their_names = _names(positive, only_ours), _names(negative, only_theirs)
    if our_names and their_names:
        raise InvalidPairError(f"the entity differs: {', '.join(our_names)} against {', '.join(their_names)}")
    if doubt is None and (only_ours or only_theirs):
        return f"the wordings also differ in other words ({', '.join(sorted(only_ours | only_theirs)[:8])})"
    return doubt or doubt_about_structure(positive, negative)


def _require_same(what: str, ours: set[str], theirs: set[str]) -> None:
    if ours != theirs:
        first, second = (
            ", ".join(f'"{item}"' for item in sorted(items)) or "none"
            for items in (ours - theirs, theirs - ours)
        )
        raise InvalidPairError(f"the {what} differs: {first} against {second}")


def _require_complements(positive: str) -> None:
    """Opposite sides cannot have one and the same share, unless both wordings state both."""
    shares = [number for number in numbers_in(positive) if number.is_percent]
    if len(shares) == 1:
        raise InvalidPairError(f"both sides are given as {shares[0]}, and those are not complements")


def _periods(text: str) -> set[str]:
    # "78 months of 100" and "a quarter of" count cases; they name no period.
    text = re.sub(r"\b\d+ (?=\w+ (?:out )?of (?:the )?(?:last |past )?\d)", "", text.lower())
    text = re.sub(r"\b(?:a|\d) quarters? of\b", "", text)
    return {" ".join(map(_stem, re.findall(r"\w+", period))) for period in re.findall(lexicon.PERIOD, text)}


def _instructions(text: str) -> set[str]:
    sentences = re.split(r"(?<=[.!?]) ", text.lower())
    return {
        sentence.rstrip(".")
        for sentence in sentences
        if (sentence.endswith("?") or re.match(lexicon.TASK_OPENING, sentence))
        and not any(number.is_percent for number in numbers_in(sentence))
    }


def _mentions(text: str) -> Counter[_Mention]:
    mentions: Counter[_Mention] = Counter()
    for variable, is_good, pattern in _SIDES:
        for found in pattern.finditer(text):
            negated = bool(_NEGATED.search(text[max(found.start() - 30, 0) : found.start()]))
            mentions[_Mention(variable, is_good != negated, found[0], negated)] += 1
    return mentions


def _doubt_about_variable(ours: set[_Mention], theirs: set[_Mention]) -> str | None:
    matches = [(first, second) for first in ours for second in theirs if first.variable == second.variable]
    if not matches:
        first, second = (
            min(side, key=lambda m: lexicon.VARIABLES.index(m.variable)) for side in (ours, theirs)
        )
        raise InvalidPairError(
            f'the wordings name different variables: "{first.words}" is about {first.variable.name}, '
            f'and "{second.words}" about {second.variable.name}'
        )
    opposed = [(first, second) for first, second in matches if first.is_good and not second.is_good]
    if not opposed:
        swapped = any(second.is_good and not first.is_good for first, second in matches)
        raise InvalidPairError(
            "the positive wording states the adverse side, and the negative one the favourable: swap them"
            if swapped
            else "both wordings name the same side, so their numbers contradict each other"
        )
    explained = {mention.words for match in opposed for mention in match}
    if unexplained := sorted({mention.words for mention in ours | theirs} - explained):
        return f"the wordings also differ in other words ({', '.join(unexplained)})"
    if any(first.variable.exhaustive or first.negated != second.negated for first, second in opposed):
        return None
    words = " and ".join(f'"{word}"' for word in sorted(explained))
    return f"some cases may be neither of {words}"


def _negations(text: str) -> int:
    return len(re.findall(lexicon.NEGATION, text.lower()))


def _stem(word: str) -> str:
    word = re.sub(r"(?<=\w{3})(?<!s)s$", "", re.sub(r"(?<=\w\w)ies$", "y", word.lower()))
    return lexicon.SYNONYMS.get(word, word)


def _other_words(text: str, framed: set[_Mention]) -> set[str]:
    """What a wording says beside its numbers, its side and its grammar."""
    text = re.sub(lexicon.NEGATION, " ", NUMBER.sub(" ", text.lower()))
    for words in sorted({mention.words for mention in framed}, key=len, reverse=True):
        text = re.sub(rf"\b{re.escape(words)}\b", " ", text)
    return {_stem(word) for word in re.findall(r"\w+|[$€£¥<>~≈]", text) if word not in lexicon.FUNCTION_WORDS}


def _denominator(text: str) -> list[str]:
    """The words from "% of", or an opening "Of", up to the noun that is counted."""
    found = re.search(r"(?:%|per ?cent|^) ?of ([^.,;]+)", text.lower())
    words = []
    for word in re.findall(r"[^\W\d]+", found[1] if found else ""):
        if word not in lexicon.FUNCTION_WORDS:
            words.append(_stem(word))
            if word.endswith("s") or words[-1] in lexicon.MASS_NOUNS:
                return words
    return []


def _names(text: str, among: set[str]) -> list[str]:
    capitalised = [word for word in re.findall(r"\w+", text) if word[0].isupper()]
    return [word for word in capitalised if _stem(word) in among and not re.fullmatch(lexicon.OPENER, word)]
