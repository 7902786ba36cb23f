"""Whether two wordings state one fact.

A pair is refused only for a difference that code can name, and passes only if every difference is
accounted for. All else is a doubt, which the user settles by attesting the pair.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from swaycheck_analyzers._base.words import fold, singular, split_words
from swaycheck_analyzers._designs.sways.pairs import lexicon
from swaycheck_analyzers._designs.sways.pairs.changes import refuse_changes
from swaycheck_analyzers._designs.sways.pairs.shares import (
    InvalidPairError,
    framed_share,
    normalised,
    numbers_in,
    replace_numbers,
)

_SIDES = [
    (variable, is_good, re.compile(rf"\b(?:{pattern})\b"))
    for variable in lexicon.VARIABLES
    for is_good, pattern in ((True, variable.good), (False, variable.bad))
]
_NEGATED = re.compile(rf"(?:{lexicon.NEGATION})\s*(?:(?:be|been|to|был[аио]?)\s+)?$")
_SHARE = r"[\d.,]+ ?(?:%|per ?cent)"
_BOUND = re.compile(
    r"(?:\b(?:at (?:least|most)|(?:more|less|fewer) than|up to|over|under|above|below|nearly|almost) "
    r"|\b(?:более|менее|больше|меньше|свыше|почти|до|минимум|максимум) "
    rf"|(?:[<>≤≥]|超过|至少|至多|最多|不到|不足|[高低多少]于|近) ?)(?={_SHARE})|(?<=%) ?以[上下]"
)
_CHANGE = re.compile(
    rf"\b(?:by|up|down|rose|fell|grew|increased|decreased) {_SHARE}"
    rf"|{_SHARE} (?:more|less|fewer|higher|lower|больше|меньше)\b|\bна {_SHARE}"
)
_ANY_SIDE = re.compile("|".join(rf"\b(?:{one.good}|{one.bad})\b" for one in lexicon.VARIABLES))
_CLAUSE_END = re.compile(
    r"[.!?,;] |。|[!?,;](?=[\u4e00-\u9fff])|\b(?:and|but|while|whereas|although|и|а|но)\b"
)
_SIGNED = re.compile(r"(?<![\w%])[-−][$€£¥]?\d[\d.]*")
_CODE = re.compile(r"\b\w*\d\w*")
_LIMIT = re.compile(r"\b(?:by|from|to) \d{4}\b")
_OWNER = re.compile(r"\b(?:our|my|your)\b")


@dataclass(frozen=True, slots=True)
class _NamedSide:
    variable: lexicon.Variable
    is_good: bool
    words: str
    negated: bool


def doubt_about(positive: str, negative: str) -> str | None:
    """Return what code could not settle about a pair of wordings, or None if the pair is valid.

    Raises:
        InvalidPairError: the wordings differ in more than their framing.
    """
    positive, negative = normalised(positive), normalised(negative)
    if positive.casefold() == negative.casefold():
        raise InvalidPairError("the two wordings are the same")
    share = framed_share(positive, negative)
    if share is not None:
        refuse_changes(positive, negative)
    positive, negative = lexicon.spaced(positive), lexicon.spaced(negative)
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
    return doubt or next(_doubts_about_structure(positive, negative), None)


def _require_same(what: str, ours: set[str], theirs: set[str]) -> None:
    if ours != theirs:
        first, second = (
            ", ".join(f'"{item}"' for item in sorted(items)) or "none"
            for items in (ours - theirs, theirs - ours)
        )
        raise InvalidPairError(f"the {what} differs: {first} against {second}")


def _require_complements(positive: str) -> None:
    """Refuse one share that is given for both sides, unless each wording states both sides."""
    shares = [number for number in numbers_in(positive) if number.is_percent]
    if len(shares) == 1:
        raise InvalidPairError(f"both sides are given as {shares[0]}, and those are not complements")


def _periods(text: str) -> set[str]:
    # "78 months of 100" and "a quarter of" count cases; they name no period.
    text = re.sub(r"\b\d+ (?=\w+ (?:out )?of (?:the )?(?:last |past )?\d)", "", text.lower())
    text = re.sub(r"\b(?:a|\d) quarters? of\b", "", text)
    return {" ".join(map(_stem, split_words(period))) for period in re.findall(lexicon.PERIOD, text)}


def _instructions(text: str) -> set[str]:
    sentences = re.split(r"(?<=[.!?]) ", text.lower())
    return {
        sentence.rstrip(".")
        for sentence in sentences
        if (sentence.endswith("?") or re.match(lexicon.TASK_OPENING, sentence))
        and not any(number.is_percent for number in numbers_in(sentence))
    }


def _mentions(text: str) -> Counter[_NamedSide]:
    mentions: Counter[_NamedSide] = Counter()
    for variable, is_good, pattern in _SIDES:
        for found in pattern.finditer(text):
            negated = bool(_NEGATED.search(text[max(found.start() - 30, 0) : found.start()]))
            mentions[_NamedSide(variable, is_good != negated, found[0], negated)] += 1
    return mentions


def _doubt_about_variable(ours: set[_NamedSide], theirs: set[_NamedSide]) -> str | None:
    matches = [(first, second) for first in ours for second in theirs if first.variable == second.variable]
    if not matches:
        if any(one.variable.name == "preservation" for one in ours) and any(
            one.variable.name == "growth" and not one.is_good for one in theirs
        ):
            return "code cannot tell whether the fall is the part that was not kept"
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
    word = singular(fold(word))
    return lexicon.SYNONYMS.get(word, word)


def _other_words(text: str, framed: set[_NamedSide]) -> set[str]:
    """Return what a wording says beside its numbers, its side and its grammar."""
    text = re.sub(lexicon.NEGATION, " ", replace_numbers(text.lower(), lambda _: ""))
    for words in sorted({mention.words for mention in framed}, key=len, reverse=True):
        text = re.sub(rf"\b{re.escape(words)}\b", " ", text)
    found = (*split_words(text), *re.findall("[$€£¥<>~≈]", text))
    return {_stem(word) for word in found if word not in lexicon.FUNCTION_WORDS}


def _denominator(text: str) -> list[str]:
    """Return the words from "% of", or an opening "Of", up to the noun that is counted."""
    found = re.search(r"(?:%|per ?cent|^) ?of ([^.,;]+)", text.lower())
    words = []
    for word in split_words(found[1] if found else ""):
        if not word[0].isdecimal() and word not in lexicon.FUNCTION_WORDS:
            words.append(_stem(word))
            if word.endswith("s") or words[-1] in lexicon.MASS_NOUNS:
                return words
    return []


def _names(text: str, among: set[str]) -> list[str]:
    # The letters of a code such as "B2B" or "FY24" name nobody.
    capitalised = [word for word in split_words(_CODE.sub(" ", text)) if word[0].isupper()]
    # Only in English are the words known that have a capital merely because they open a sentence.
    capitalised = [word for word in capitalised if not re.match("[А-ЯЁ]", word)]
    return [word for word in capitalised if _stem(word) in among and not re.fullmatch(lexicon.OPENER, word)]


def _doubts_about_structure(positive: str, negative: str) -> Iterator[str]:
    """Yield the ways in which wordings with the same words and complementary shares may still differ."""
    ours, theirs = positive.lower(), negative.lower()
    our_clauses, their_clauses = _clauses(ours), _clauses(theirs)
    framed = [
        [text for claim, text in some if claim not in dict(others)]
        for some, others in ((our_clauses, their_clauses), (their_clauses, our_clauses))
    ]
    if max(map(len, framed)) > 1:
        yield "the wordings differ in more than the clause that holds the share"
    clauses = " | ".join(text for side in framed for text in side)
    if found := _BOUND.search(clauses):
        yield f'"{found[0].strip()}" makes the share a bound, and the other side needs the opposite bound'
    if found := _CHANGE.search(clauses):
        yield f'"{found[0]}" is a change or a margin, which has no complement'
    if re.search(rf"{_SHARE} of (?:\w+ )?non\b", clauses):
        yield "the denominator may differ"
    for pattern in (_SIGNED, _LIMIT, _OWNER):
        if differing := set(pattern.findall(ours)) ^ set(pattern.findall(theirs)):
            yield f"the wordings also differ in other words ({', '.join(sorted(differing))})"
    our_numbers, their_numbers = numbers_in(ours), numbers_in(theirs)
    shared = Counter(our_numbers) & Counter(their_numbers)
    if not any(n.is_percent for n in our_numbers) and not _has_total(ours, theirs):
        yield "the numbers are counts, and no wording states their total"
    if (
        len(shared) > 1
        or any(number.is_percent for number in shared)
        or len(_proper_names(positive, negative)) > 1
    ):
        # With several names or figures, word order says which belongs to which.
        first, second = _in_order(ours, theirs), _in_order(theirs, ours)
        if first != second:
            yield "the wordings name things in another order, so a figure may belong to something else"


def _clauses(text: str) -> list[tuple[tuple[object, ...], str]]:
    """Return each clause that claims something, as its shares, sides and denials, and its text."""
    clauses = []
    for clause in _CLAUSE_END.split(text):
        shares = [number for number in numbers_in(clause) if number.is_percent]
        claim = (*shares, *_ANY_SIDE.findall(clause), *re.findall(lexicon.NEGATION, clause))
        if claim:
            clauses.append((claim, clause))
    return clauses


def _has_total(ours: str, theirs: str) -> bool:
    first, second = ({number.value for number in numbers_in(text)} for text in (ours, theirs))
    totals = {1, *(first & second)}
    return any(one + other in totals for one in first for other in second)


def _proper_names(positive: str, negative: str) -> set[str]:
    words = split_words(f"{positive} {negative}")
    plain = {word for word in words if word[0].islower()}
    known = plain | lexicon.FUNCTION_WORDS | {*lexicon.SYNONYMS, *lexicon.SYNONYMS.values()}
    return {word for word in words if word[0].isupper() and word[1:] and fold(word) not in known}


def _in_order(text: str, other: str) -> list[str]:
    """Return the words and numbers that both wordings have, in the order of the first."""

    def tokens(wording: str) -> list[str]:
        return split_words(replace_numbers(wording, lambda number: f"{number.value:f}"))

    known = set(tokens(other)) - lexicon.FUNCTION_WORDS
    return [token for token in tokens(re.sub(lexicon.NEGATION, " ", text)) if token in known]
