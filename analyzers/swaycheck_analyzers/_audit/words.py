"""Cuts a text into stems and phrases, in any script, to find where its wording recurs."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from swaycheck_analyzers._audit.facts.quantities import plain

Phrase = tuple[str, ...]
QUOTED_PHRASES = 8  # this many in common are a quoted sentence, out of a text of any length
QUOTED_SHARE = 0.7  # or this share of a shorter text's
_PHRASE_WORDS = 4
_STEM = 5  # letters: a stemmer for every language, good enough to match inflections

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"[{_UNSPACED}]+|\d+(?:[.,]\d+)*|(?:(?![{_UNSPACED}])[^\W\d_]|[\u0900-\u0963\u0980-\u0dff])+"
)
_UNSPACED_START = re.compile(f"[{_UNSPACED}]")
_UNIT_WORDS = frozenset({"percent", "per", "cent", "million", "billion", "bn", "m", "usd", "dollars"})


def stems(text: str) -> list[str]:
    """Stems, and overlapping pairs of characters in scripts that put no spaces between words."""
    return list(chain.from_iterable(map(_stems_of, _WORD.findall(plain(text)))))


def _stems_of(word: str) -> tuple[str, ...]:
    if _UNSPACED_START.match(word):
        return tuple(word[at : at + 2] for at in range(max(len(word) - 1, 1)))
    if word[0].isdigit():
        return (word.replace(",", "").replace(".", "").strip("0"),)  # 1.2bn is 1,200 million
    return () if word in _UNIT_WORDS else (word[:_STEM],)


def phrases(texts: Iterable[str]) -> set[Phrase]:
    """Every run of four stems in the texts."""
    return set().union(*map(_phrases_of, texts))


@lru_cache(maxsize=1024)
def _phrases_of(text: str) -> frozenset[Phrase]:
    words = stems(text.replace("\\n", " "))
    return frozenset(zip(*(words[at:] for at in range(_PHRASE_WORDS)), strict=False))
