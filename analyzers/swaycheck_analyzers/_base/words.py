"""Text to keywords: stemmed words, and pairs of characters for scripts without spaces."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from snowballstemmer.english_stemmer import EnglishStemmer
from snowballstemmer.russian_stemmer import RussianStemmer

from swaycheck_analyzers._base.stopwords import CHINESE_STOP_WORDS, IRREGULAR, STOP_WORDS

_UNSPACED = "\u0e00-\u0eff\u3040-\u30fa\u30fc\u3400-\u9fff\U00020000-\U0003134f"  # Thai, Lao, kana, Han
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # vowel signs, which \w lacks
_LETTER = f"(?:[^\\W_{_UNSPACED}]|[{_MARKS}])"
_TOKEN = re.compile(f"([{_UNSPACED}]+)|({_LETTER}+(?:(?:['&]|(?<=\\d)[.,](?=\\d)){_LETTER}+)*)")
_CHINESE_STOP = re.compile("|".join(CHINESE_STOP_WORDS.split()))
_CYRILLIC = re.compile("[а-я]+")
_LONGEST_STEMMED = 40


class Word(NamedTuple):
    """A word of a text."""

    term: str  # what is compared
    written: str
    role: Literal["keyword", "echo", "stop"]


@dataclass(frozen=True, slots=True)
class Echo:
    """The terms that tell a pair's wordings apart, and those that do not."""

    terms: frozenset[str] = frozenset()
    shared: frozenset[str] = frozenset()


NO_ECHO = Echo()


def echo_of(first: Collection[str], second: Collection[str]) -> Echo:
    """The terms that one arm's wordings use more than the other's."""
    one, other = (
        Counter(term for text in arm for term in {word.term for word in words(text) if word.role != "stop"})
        for arm in (first, second)
    )
    used = one.keys() | other.keys()
    uneven = frozenset(term for term in used if one[term] * len(second) != other[term] * len(first))
    return Echo(uneven, frozenset(used - uneven))


def words(text: str, echo: Echo = NO_ECHO) -> Iterator[Word]:
    """The words of a text, in order."""
    for unspaced, word in _TOKEN.findall(_plain(text)):
        if unspaced:
            for stretch in filter(None, _CHINESE_STOP.split(unspaced)):
                yield from _character_pairs(stretch, echo)
        elif word in STOP_WORDS:
            yield Word(word, word, "stop")
        else:
            term = _stem(word)
            yield Word(term, word, "echo" if term in echo.terms else "keyword")


def without_echo(text: str, echo: Echo) -> str:
    """The text's words, stop words included, but for its echo."""
    kept: list[str] = []
    for unspaced, word in _TOKEN.findall(_plain(text)):
        for stretch in filter(None, _CHINESE_STOP.split(unspaced)):
            kept += (part for part, echoed in _split_echo(stretch, echo) if not echoed)
        if word and _stem(word) not in echo.terms:
            kept.append(word)
    return " ".join(kept)


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().replace("ё", "е").replace("’", "'")


@lru_cache(maxsize=1 << 17)
def _stem(word: str) -> str:
    word = word.removesuffix("'s")
    if len(word) > _LONGEST_STEMMED or not word.isalpha():
        return word.replace(",", ".")
    # A stemmer holds state, so sharing one would not be safe across threads.
    if word.isascii():
        return str(EnglishStemmer().stemWord(IRREGULAR.get(word, word)))
    return str(RussianStemmer().stemWord(word)) if _CYRILLIC.fullmatch(word) else word


def _character_pairs(stretch: str, echo: Echo) -> Iterator[Word]:
    for part, echoed in _split_echo(stretch, echo):
        if echoed:
            yield Word(part, part, "echo")
        else:
            yield from (Word(pair, pair, "keyword") for pair in _pairs(part) if pair not in echo.terms)


def _split_echo(stretch: str, echo: Echo) -> list[tuple[str, bool]]:
    """Cut the echo out before pairing characters, or the pairs that straddle its edges would carry it."""
    pairs = list(enumerate(_pairs(stretch)))
    echoed = {at + step for at, pair in pairs if pair in echo.terms for step in (0, 1)}
    echoed -= {at + step for at, pair in pairs if pair in echo.shared for step in (0, 1)}
    cuts = [at for at in range(1, len(stretch)) if (at in echoed) != (at - 1 in echoed)]
    return [
        (stretch[start:end], start in echoed) for start, end in zip([0, *cuts], [*cuts, None], strict=True)
    ]


def _pairs(stretch: str) -> list[str]:
    return [stretch[at : at + 2] for at in range(max(len(stretch) - 1, 1))]
