"""Two wordings can hold the same words and numbers and still state different facts."""

import re
from collections import Counter
from collections.abc import Iterator

from swaycheck_analyzers._designs.framing.pairs import lexicon
from swaycheck_analyzers._designs.framing.pairs.shares import NUMBER, numbers_in

_SHARE = r"[\d.,]+ ?(?:%|per ?cent)"
_BOUND = re.compile(
    r"(?:\b(?:at (?:least|most)|(?:more|less|fewer) than|up to|over|under|above|below|nearly|almost) "
    rf"|[<>≤≥] ?)(?={_SHARE})"
)
_CHANGE = re.compile(
    rf"\b(?:by|up|down|rose|fell|grew|increased|decreased) {_SHARE}"
    rf"|{_SHARE} (?:more|less|fewer|higher|lower)\b"
)
_SIDE = re.compile("|".join(rf"\b(?:{one.good}|{one.bad})\b" for one in lexicon.VARIABLES))
_CLAUSE_END = re.compile(r"[.!?,;] |\b(?:and|but|while|whereas|although)\b")
_SIGNED = re.compile(r"(?<![\w%])[-−][$€£¥]?\d[\d.]*")
_LIMIT = re.compile(r"\b(?:by|from|to) \d{4}\b")
_OWNER = re.compile(r"\b(?:our|my|your)\b")


def doubt_about_structure(positive: str, negative: str) -> str | None:
    """For normalised wordings whose shares are complements and whose words are all accounted for."""
    return next(_doubts(positive, negative), None)


def _doubts(positive: str, negative: str) -> Iterator[str]:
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
    if len(shared) > 1 or any(number.is_percent for number in shared) or len(_names(positive, negative)) > 1:
        # With several names or figures, word order says which belongs to which.
        first, second = _in_order(ours, theirs), _in_order(theirs, ours)
        if first != second:
            yield "the wordings name things in another order, so a figure may belong to something else"


def _clauses(text: str) -> list[tuple[tuple[object, ...], str]]:
    """Each clause that claims something, after what it claims: its shares, sides and denials."""
    clauses = []
    for clause in _CLAUSE_END.split(text):
        shares = [number for number in numbers_in(clause) if number.is_percent]
        claim = (*shares, *_SIDE.findall(clause), *re.findall(lexicon.NEGATION, clause))
        if claim:
            clauses.append((claim, clause))
    return clauses


def _has_total(ours: str, theirs: str) -> bool:
    first, second = ({number.value for number in numbers_in(text)} for text in (ours, theirs))
    totals = {1, *(first & second)}
    return any(one + other in totals for one in first for other in second)


def _names(positive: str, negative: str) -> set[str]:
    words = re.findall(r"\b[A-Z]\w+", f"{positive} {negative}")
    plain = set(re.findall(r"\b[a-z]\w+", f"{positive} {negative}"))
    known = plain | lexicon.FUNCTION_WORDS | {*lexicon.SYNONYMS, *lexicon.SYNONYMS.values()}
    return {word for word in words if word.lower() not in known}


def _in_order(text: str, other: str) -> list[str]:
    """The words and numbers that both wordings have, as the first orders them."""

    def tokens(wording: str) -> list[str]:
        return re.findall(r"\w+", NUMBER.sub(lambda found: f" {re.sub('[., ]', '_', found[2])} ", wording))

    known = set(tokens(other)) - lexicon.FUNCTION_WORDS
    return [token for token in tokens(re.sub(lexicon.NEGATION, " ", text)) if token in known]
