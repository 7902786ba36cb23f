"""Find a study's facts in any text, at any level, and say them from the other side."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal

_TOKEN = re.compile(r"\{[pq]\} ?%?|[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\s+|.", re.DOTALL)
_SHARE = re.compile(r"\{[pq]\}")
_NUMBER = r"(?<![\d.,])(\d{1,3}(?:[.,]\d+)?)"
# A quote or a backslash ends one too, so that a fact inside JSON is edited within its string.
_SENTENCE_END = re.compile(r'[.!?](?=\s|$|["\\])|[。！？\n"]|\\n?')
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d]{3,}")
# Beside these, a share is denied, bounded or compared: "never lost 5%" does not mean "never kept 95%".
_QUALIFIER_BEFORE = re.compile(
    r"(?:(?:\b(?:not|never)|n['’]t)\s+(?:(?:yet|ever|once|have)\s+)?"
    r"|\b(?:(?:more|less|fewer) than|at least|at most|up to|over|under|above|below)\s+"
    r"|\b\d{1,3}%?(?:[-–]| to )|\bbetween [\d.,]+%? and |[<>≤≥] ?)$",
    re.IGNORECASE,
)
_QUALIFIER_AFTER = re.compile(r"\s+(?:or )?(?:more|less|fewer)\b|\s*(?:[-–]|to)\s*[\d.,]+ ?%", re.IGNORECASE)
_LONGEST_SENTENCE = 1000


@dataclass(frozen=True, slots=True)
class Fact:
    """A sentence that states a share. Pairs of texts are positive, then negative."""

    share: Decimal  # the positive side's
    side: int  # the one that the text stated
    before: str
    clauses: tuple[str, str]
    after: str

    def said(self, side: int) -> str:
        """Return the sentence as stated from one side."""
        return f"{self.before}{self.clauses[side]}{self.after}"


@dataclass(frozen=True, slots=True)
class _Phrase:
    clauses: tuple[str, str]  # the stretch in which two wordings differ
    patterns: tuple[re.Pattern[str], re.Pattern[str]]
    context: frozenset[str]


class Phrasebook:
    """Knows each fact by its framed clause: "kept {p}%" against "lost {q}%"."""

    def __init__(self, wordings: Iterable[tuple[str, str]]) -> None:
        self._phrases = [_phrase(*pair) for pair in wordings if all(_SHARE.search(text) for text in pair)]
        patterns = {pattern.pattern for phrase in self._phrases for pattern in phrase.patterns}
        self._any = re.compile("|".join(sorted(patterns)) or "(?!)", re.IGNORECASE)

    def clauses(self) -> list[tuple[str, str]]:
        """Return each fact's two clauses."""
        return [phrase.clauses for phrase in self._phrases]

    def rewrite(self, text: str, say: Callable[[Fact], str]) -> str:
        """Replace each sentence that states a known fact from one side only."""
        parts, done = [], 0
        for found in self._any.finditer(text):
            if found.start() < done:
                continue
            start, end = _sentence_around(text, found, done)
            fact = self._fact_in(text[start:end])
            is_one_sided = fact and fact.clauses[1 - fact.side].casefold() not in text.casefold()
            parts += [text[done:start], say(fact) if fact and is_one_sided else text[start:end]]
            done = end
        return "".join(parts) + text[done:]

    def shares_in(self, text: str) -> set[Decimal]:
        """Return the positive share that each recognised clause implies."""
        return {fact.share for found in self._any.finditer(text) if (fact := self._fact_in(found[0]))}

    def _fact_in(self, sentence: str) -> Fact | None:
        words = set(_WORD.findall(sentence.casefold()))
        matches = [
            (phrase, side, found)
            for phrase in self._phrases
            for side, pattern in enumerate(phrase.patterns)
            if (found := pattern.search(sentence))
        ]
        if not matches:
            return None
        # "Lost 23%" may be of customers or of capital: the rest of the sentence decides.
        phrase, side, found = max(matches, key=lambda one: (len(one[0].context & words), len(one[2][0])))
        stated = Decimal(found[1].replace(",", "."))
        is_qualified = _QUALIFIER_BEFORE.search(sentence, 0, found.start()) or _QUALIFIER_AFTER.match(
            sentence, found.end()
        )
        if stated > 100 or is_qualified:
            return None
        share = 100 - stated if "{q}" in phrase.clauses[side] else stated
        positive, negative = (filled(clause, share, comma="," in found[1]) for clause in phrase.clauses)
        return Fact(share, side, sentence[: found.start()], (positive, negative), sentence[found.end() :])


def filled(template: str, share: Decimal, *, comma: bool = False) -> str:
    """Return the template with `share` for {p} and its complement for {q}."""
    for name, value in (("{p}", share), ("{q}", 100 - share)):
        written = f"{value.normalize():f}"
        template = template.replace(name, written.replace(".", ",") if comma else written)
    return template


def _phrase(positive: str, negative: str) -> _Phrase:
    first, second = (_TOKEN.findall(text.strip().rstrip(".!?。")) for text in (positive, negative))
    shortest = min(len(first), len(second))
    head = next((n for n in range(shortest) if first[n] != second[n]), shortest)
    tail = next((n for n in range(shortest - head) if first[-1 - n] != second[-1 - n]), shortest - head)
    while True:
        one, other = ("".join(tokens[head : len(tokens) - tail]).strip() for tokens in (first, second))
        shorter, longer = sorted((_SHARE.sub("", one), _SHARE.sub("", other)), key=len)
        # "{p}% were" would also match "{q}% were not", so such a clause takes in its neighbours.
        if shorter not in longer or head == tail == 0:
            break
        head, tail = max(head - 1, 0), max(tail - 1, 0)
    context = frozenset(_WORD.findall(f"{positive} {negative}".casefold()))
    return _Phrase((one, other), (_pattern(one), _pattern(other)), context)


def _pattern(clause: str) -> re.Pattern[str]:
    body = _NUMBER.join(r"\s+".join(map(re.escape, part.split(" "))) for part in _SHARE.split(clause))
    letter = r"[^\W\d\u3040-\u9fff]"
    start, end = (re.match(letter, edge) for edge in (clause[0], clause[-1]))
    return re.compile((r"(?<![\w-])" if start else "") + body + (r"\b" if end else ""), re.IGNORECASE)


def _sentence_around(text: str, found: re.Match[str], earliest: int) -> tuple[int, int]:
    start = max(earliest, found.start() - _LONGEST_SENTENCE)
    for mark in _SENTENCE_END.finditer(text, start, found.start()):
        start = mark.end()
    while text[start].isspace():
        start += 1
    ending = _SENTENCE_END.search(text, found.end())
    if ending is None:
        return start, len(text)
    return start, ending.end() if ending[0] in ".!?。！？" else ending.start()
