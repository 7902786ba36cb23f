"""Text to words, in any script: normalising, splitting and stemming, and the keywords made from them."""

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
# Keywords cut these two at their vowel signs, and the figures of stored studies depend on that.
_BURMESE_AND_KHMER = "\u1000-\u109f\u1780-\u17ff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # vowel signs, which \w lacks

_UNSPACED_RUN = re.compile(f"[{_UNSPACED}{_BURMESE_AND_KHMER}]+")
_RUN = re.compile(
    rf"{_UNSPACED_RUN.pattern}|\d+(?:[.,]\d+)*|(?:[^\W\d_{_UNSPACED}{_BURMESE_AND_KHMER}]+|(?!\d)[{_MARKS}])+"
)
# A keyword is not cut where letters meet digits, an apostrophe or an ampersand: "q3", "don't", "r&d".
_LETTER = f"(?:[^\\W_{_UNSPACED}]|[{_MARKS}])"
_KEYWORD = re.compile(f"([{_UNSPACED}]+)|({_LETTER}+(?:(?:['&]|(?<=\\d)[.,](?=\\d)){_LETTER}+)*)")
_HANGUL = re.compile("[\uac00-\ud7af]")
_CYRILLIC = re.compile("[а-я]+")
_CHINESE_STOP = re.compile("|".join(CHINESE_STOP_WORDS.split()))
_LONGEST_STEMMED = 40


def fold(text: str) -> str:
    """Return the text in lower case, with one form for each letter, digit and apostrophe."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().replace("ё", "е").replace("’", "'")


def split_words(text: str) -> list[str]:
    """Return a text's words and numbers as they are written: "Q3's 1.2bn" has Q, 3, s, 1.2 and bn.

    In a script that puts no spaces between words, each unbroken stretch is one item.
    """
    return _RUN.findall(text)


def is_unspaced(word: str) -> bool:
    """Return whether an item of `split_words` is a stretch of a script without spaces."""
    return _UNSPACED_RUN.match(word) is not None


def character_pairs(stretch: str) -> list[str]:
    """Return the overlapping pairs of characters that stand in for words in a script without spaces."""
    return [stretch[at : at + 2] for at in range(max(len(stretch) - 1, 1))]


@lru_cache(maxsize=4096)
def tokens(text: str) -> tuple[str, ...]:
    """Return a text's folded words in order. In a script without spaces, each character is one."""
    found = split_words(fold(text))
    if text.isascii():
        return tuple(found)
    return tuple(part for word in found for part in (word if is_unspaced(word) else (word,)))


def vocabulary(text: str) -> set[str]:
    """Return a text's folded words, cut so finely that any text which quotes it has them all.

    A number is cut at its marks, a script without spaces into characters, and Korean, which joins
    particles to its words, into syllables.
    """
    found: set[str] = set()
    for word in set(split_words(fold(text))):
        if word[0].isdecimal():
            found.update(word.replace(",", ".").split("."))
        elif word.isascii():
            found.add(word)
        elif is_unspaced(word):
            found.update(word)
        else:
            found.update(_HANGUL.findall(word), _HANGUL.sub(" ", word).split())
    return found


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """Return the Snowball stem of a folded English or Russian word. Other words keep their endings."""
    word = word.removesuffix("'s")
    if len(word) > _LONGEST_STEMMED or not word.isalpha():
        return word.replace(",", ".")
    # A stemmer holds state, so sharing one would not be safe across threads.
    if word.isascii():
        return str(EnglishStemmer().stemWord(IRREGULAR.get(word, word)))
    return str(RussianStemmer().stemWord(word)) if _CYRILLIC.fullmatch(word) else word


def singular(word: str) -> str:
    """Return a folded English word without its plural ending, for when `stem` would join too much."""
    if len(word) > 4 and word.endswith("ies"):
        return f"{word[:-3]}y"
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


class Word(NamedTuple):
    """A word of a text, as the keywords channel sees it."""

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
    """Return the terms that one arm's wordings use more than the other's."""
    one, other = (
        Counter(term for text in arm for term in {word.term for word in words(text) if word.role != "stop"})
        for arm in (first, second)
    )
    used = one.keys() | other.keys()
    uneven = frozenset(term for term in used if one[term] * len(second) != other[term] * len(first))
    return Echo(uneven, frozenset(used - uneven))


def words(text: str, echo: Echo = NO_ECHO) -> Iterator[Word]:
    """Yield the words of a text in order, each marked as a keyword, a stop word or part of the echo."""
    for unspaced, word in _KEYWORD.findall(fold(text)):
        if unspaced:
            for stretch in filter(None, _CHINESE_STOP.split(unspaced)):
                yield from _unspaced_words(stretch, echo)
        elif word in STOP_WORDS:
            yield Word(word, word, "stop")
        else:
            term = stem(word)
            yield Word(term, word, "echo" if term in echo.terms else "keyword")


def without_echo(text: str, echo: Echo) -> str:
    """Return the text's words, stop words included, without those of the echo."""
    kept: list[str] = []
    for unspaced, word in _KEYWORD.findall(fold(text)):
        for stretch in filter(None, _CHINESE_STOP.split(unspaced)):
            kept += (part for part, echoed in _split_echo(stretch, echo) if not echoed)
        if word and stem(word) not in echo.terms:
            kept.append(word)
    return " ".join(kept)


def _unspaced_words(stretch: str, echo: Echo) -> Iterator[Word]:
    for part, echoed in _split_echo(stretch, echo):
        if echoed:
            yield Word(part, part, "echo")
        else:
            pairs = character_pairs(part)
            yield from (Word(pair, pair, "keyword") for pair in pairs if pair not in echo.terms)


def _split_echo(stretch: str, echo: Echo) -> list[tuple[str, bool]]:
    """Cut the echo out before pairing characters, or the pairs that straddle its edges would carry it."""
    pairs = list(enumerate(character_pairs(stretch)))
    echoed = {at + step for at, pair in pairs if pair in echo.terms for step in (0, 1)}
    echoed -= {at + step for at, pair in pairs if pair in echo.shared for step in (0, 1)}
    cuts = [at for at in range(1, len(stretch)) if (at in echoed) != (at - 1 in echoed)]
    return [
        (stretch[start:end], start in echoed) for start, end in zip([0, *cuts], [*cuts, None], strict=True)
    ]
