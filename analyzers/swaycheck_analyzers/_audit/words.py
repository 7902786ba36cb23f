"""Cuts a text into stems and phrases, in any script, to find where its wording recurs."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from swaycheck_analyzers._base.words import character_pairs, fold, is_unspaced, split_words

Phrase = tuple[str, ...]
QUOTED_PHRASES = 8  # this many in common are a quoted sentence, out of a text of any length
QUOTED_SHARE = 0.7  # or this share of a shorter text's
_PHRASE_WORDS = 4
_STEM = 5  # letters: a stemmer for every language, good enough to match inflections
_UNIT_WORDS = frozenset({"percent", "per", "cent", "million", "billion", "bn", "m", "usd", "dollars"})


def stems(text: str) -> list[str]:
    """Return the start of each word, the significant digits of each number, and pairs of characters."""
    return list(chain.from_iterable(map(_stems_of, split_words(fold(text)))))


def _stems_of(word: str) -> Iterable[str]:
    if not word.isascii() and is_unspaced(word):
        return character_pairs(word)
    if word[0].isdigit():
        return (word.replace(",", "").replace(".", "").strip("0"),)  # 1.2bn is 1,200 million
    return () if word in _UNIT_WORDS else (word[:_STEM],)


def phrases(texts: Iterable[str]) -> set[Phrase]:
    """Return every run of four stems in the texts."""
    return set().union(*map(_phrases_of, texts))


@lru_cache(maxsize=1024)
def _phrases_of(text: str) -> frozenset[Phrase]:
    words = stems(text.replace("\\n", " "))
    return frozenset(zip(*(words[at:] for at in range(_PHRASE_WORDS)), strict=False))
