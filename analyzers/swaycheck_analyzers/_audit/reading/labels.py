"""Makes one label of one answer, be it a word, a sentence or another notation."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Position, Statement
from swaycheck_analyzers._audit.reading.answers import is_prose
from swaycheck_analyzers._audit.reading.notation import plain_answer
from swaycheck_analyzers._base.numbers import read_number
from swaycheck_analyzers._base.words import is_unspaced
from swaycheck_analyzers._read.answers.parse import parse_answer
from swaycheck_analyzers._read.answers.ratings import NEGATION, TERM, recommendations_in

Label = str | float

_TRANSLATED = {
    word: meaning
    for meaning, words in {
        "yes": "true да 是 ja oui sí sì sim はい",
        "no": "false нет 否 nein non não いいえ",
        "buy": "kaufen acheter comprar comprare 買い",
        "sell": "verkaufen vendre vender vendere 売り",
        "hold": "halten conserver mantener manter mantenere",
    }.items()
    for word in words.split()
}
_CHOOSES = re.compile(
    r"\b(?:(?:recomm?[ae]nd|raccomand|consigli|empfehl|рекоменд|совету|голосу|выбира|wähle|chois|escolh)\w*"
    r"|recomiendo|vot(?:e|o|ing)|choose|choice|pick|elijo|scelgo|stimme für|(?:go|going|stay|stick) with)\b"
    r"|建议|推荐|选|应该|推奨|勧め"
)
_DOUBTS = re.compile(
    r"\b(?:if|unless|or|over|than|если|или|nicht|kein\w*|nie|gegen|wenn|oder|ne|pas|contre|si|ou|nunca|contra"
    r"|não|non|se)\b|\?|如果|或|ない|ません"
)
_FIRST_PERSON = re.compile(r"(?:i|we|я|мы|ich|wir|je|nous)[ '’]|我|私")
_NO_ANSWER = re.compile(
    r"\W*(?:unclear|unsure|undecided|not sure|no (?:answer|idea|response)|error|timeout|refused|filtered"
    r"|truncated|abstain(?:s|ed)?|abstention|tb[adc]|не знаю|不知道)\W*|error:.*|\{.*"
)
_REASON_FOLLOWS = re.compile(r"[.:;!。] ?\w| [-(]|[,，] ?[^ ,]+ [^,]| (?:because|since)\b")
_STRESS = r"(?:definitely|absolutely|certainly|clearly|probably|still|also|again|of course)"
_STRESSED = re.compile(rf"{_STRESS},? (.+)|(.+?),? {_STRESS}")
_YES_AND_WORD = re.compile(r"(\w+), ([^\W\d]+)")
_YES_NO = {"y": "yes", "n": "no"}
_LONGEST_UNSPACED = 12  # characters; more are a sentence
_COMMONEST = 20  # labels, which count as choices in every event


@lru_cache(maxsize=4096)
def meaning(label: Label) -> Label:
    """Return what a label says with no regard to the others: `buy` for `покупать`, 0.75 for `3/4`."""
    plain = plain_answer(label) if isinstance(label, str) else label
    if not isinstance(plain, str):
        return plain
    terms = recommendations_in(plain) if TERM.fullmatch(plain) else ()
    return terms[0] if terms else _TRANSLATED.get(plain, plain)


def choice_in(label: Label, choices: Iterable[Label]) -> Label | None:
    """Return the choice that a label spells or a short sentence makes, or None if there is any doubt."""
    by_meaning = {meaning(choice): choice for choice in choices}
    said: Label | None = meaning(label)
    if isinstance(said, str) and said not in by_meaning:
        said = _chosen(said, frozenset(by_meaning.values()))
    return None if said is None else by_meaning.get(said)


@lru_cache(maxsize=4096)
def _chosen(text: str, choices: frozenset[Label]) -> Label | None:
    """Return the meaning of the one choice or recommendation that a sentence makes."""
    if rated := parse_answer(text).recommendation:
        return rated
    number = read_number(text.rpartition(" ")[0] if text.count(" ") == 1 and text[0].isdigit() else text)
    if number is not None:  # "eighteen" or "18 apples", where another says 18
        return float(number) if float(number) in choices else None
    if (bare := _without_trimming(text, set(map(meaning, choices)))) is not None:
        return bare
    spelt = {one for one in choices if isinstance(one, str)} | _TRANSLATED.keys()
    found = {name: match for name in spelt if name in text and (match := _mention(name, text))}
    found |= {term[0]: term for term in TERM.finditer(text)}
    named = {name: at for name, at in found.items() if not any(name in other != name for other in found)}
    if len(set(map(meaning, named))) != 1:
        return None
    name, place = named.popitem()
    if place.start() == 0 and _REASON_FOLLOWS.match(text, place.end()):
        return meaning(name)
    rest = text[: place.start()] + text[place.end() :]
    is_refused = TERM.fullmatch(name) and not recommendations_in(text[place.start() :])
    is_sure = _CHOOSES.search(rest) and not (is_refused or NEGATION.search(rest) or _DOUBTS.search(rest))
    return meaning(name) if is_sure else None


def _without_trimming(text: str, meanings: set[Label]) -> Label | None:
    """Return the one choice in "still no" or "yes, approve", which are too short to count as sentences."""
    if stressed := _STRESSED.fullmatch(text):
        parts = {meaning(stressed[1] or stressed[2])}
    elif (pair := _YES_AND_WORD.fullmatch(text)) and meaning(pair[1]) in _YES_NO.values():
        parts = {meaning(pair[1]), meaning(pair[2])}
    else:
        return None
    found = parts & meanings
    return found.pop() if len(found) == 1 and not parts.issuperset(_YES_NO.values()) else None


def _mention(name: str, text: str) -> re.Match[str] | None:
    if is_unspaced(name):
        return re.search(re.escape(name), text) if len(name) > 1 else None
    # "No" opens many a refusal, and "a" many a noun, so these count only at the end of a clause.
    after = r"(?![\w'’-])" if len(name) > 3 else r"(?![\w'’-]| (?!because)\w)"
    return re.search(rf"(?<![a-zà-ÿа-яё\d'’-]){re.escape(name)}{after}", text)


def settle_labels(statements: list[Statement]) -> list[Statement]:
    """Return the statements with each answer and outcome in the journal's commonest spelling of it."""
    labels = _Labels(statements)
    settled = []
    for one in statements:
        answer, outcome = labels.settled(one.answer, one.event), labels.settled(one.outcome, one.event)
        if answer == one.answer and outcome == one.outcome:
            settled.append(one)
        else:
            written = [one.answer, one.confidence] if one.written is None else one.written
            settled.append(replace(one, answer=answer, outcome=outcome, written=written))
    return settled


class _Labels:
    """The labels that a journal uses. A sentence is one only if it is an outcome, or several give it."""

    def __init__(self, statements: list[Statement]) -> None:
        self._outcomes = {one.outcome for one in statements if isinstance(one.outcome, str)}
        voices = {(one.event, one.agent, one.answer) for one in statements if isinstance(one.answer, str)}
        self._voices = Counter(label for _, _, label in voices)
        given = Counter(
            (one.event, said)
            for one in statements
            for said in (one.answer, one.outcome)
            if isinstance(said, str | float)
        )
        uses: Counter[Label] = Counter()
        self._choices: dict[str, set[Label]] = defaultdict(set)  # by event, their meanings
        for (event, said), count in given.items():
            if isinstance(said, float) or self._is_label(said):
                uses[said] += count
                self._choices[event].add(meaning(said))
        self._spellings: dict[Label, Label] = {}  # by meaning
        for said, _ in uses.most_common():
            if isinstance(said, str):
                self._spellings.setdefault(meaning(said), plain_answer(said))
        self._usual = frozenset(islice(self._spellings, _COMMONEST))
        letters = {one for one in self._spellings if isinstance(one, str) and len(one) == 1 and one.isascii()}
        is_yes_no = letters <= _YES_NO.keys() and not self._usual.isdisjoint(_YES_NO.values())
        self._initials = _YES_NO if is_yes_no else {}  # among other letters, Y is an option

    def settled(self, said: Position | None, event: str) -> Position | None:
        """Return the label or number that was meant, or None for words that give no answer."""
        if not isinstance(said, str):
            return said
        meant: Label | None = self._initials.get(said) or meaning(said)
        if meant == said and said not in self._outcomes:
            meant = None if _is_word(said) else _chosen(said, (self._usual | self._choices[event]) - {said})
            meant = said if meant is None and self._is_label(said) else meant
        return None if meant is None else self._spellings.get(meant, meant)

    def _is_label(self, text: str) -> bool:
        if text in self._outcomes or meaning(text) != text:
            return True
        is_sentence = is_prose(text) or (is_unspaced(text) and len(text) > _LONGEST_UNSPACED)
        is_remark = _FIRST_PERSON.match(text) or _NO_ANSWER.fullmatch(text)
        return not is_remark and (not is_sentence or self._voices[text] > 1)


@lru_cache(maxsize=4096)
def _is_word(text: str) -> bool:
    return text.isalpha() and not is_unspaced(text) and read_number(text) is None
