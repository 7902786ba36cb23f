"""Cuts a text into words that are the same however it was escaped, wrapped or spaced."""

import html
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

SPACE, MARK, LINE = range(3)  # what stands between two words
_ESCAPE = re.compile(
    r"(?:\\+u[dD][89abAB][0-9a-fA-F]{2})?\\+u[0-9a-fA-F]{4}|\\+[nrt]|&(?:amp;)*#?\w+;|(?:%[0-9A-F]{2})+"
)
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: a character is a word
_LETTERS = rf"[^\W_{_UNSPACED}]+"
# A number keeps its sign, and an emoji is a word, since either can be a whole vote.
_WORD = re.compile(
    rf"(?:(?<!\w)[-−+](?=\d))?{_LETTERS}(?:(?<=\d)[.,:/-](?=\d){_LETTERS})*"
    rf"|[{_UNSPACED}\u2190-\u21ff\u25a0-\u27bf\U0001f300-\U0001faff]"
)


class Spelt(NamedTuple):
    """A text as words in lower case."""

    words: tuple[str, ...]
    gaps: tuple[int, ...]  # before each word, and after the last
    places: tuple[tuple[int, int], ...]  # of each word, in the text as it was given

    def part(self, start: int, end: int) -> "Spelt":
        """Return the words from `start` up to `end`, as a text of their own."""
        return Spelt(self.words[start:end], (LINE, *self.gaps[start + 1 : end], LINE), self.places[start:end])


@lru_cache(maxsize=64)
def spelt(text: str) -> Spelt:
    """Return a text's words, reading the escapes of JSON, HTML and URLs, even if they were applied twice."""
    pieces = list(_unescaped(text))
    plain = "".join(piece for piece, _ in pieces)
    origin = [at for _, places in pieces for at in places] + [len(text)]
    words: list[str] = []
    gaps, places, end = [], [], 0
    for found in _WORD.finditer(plain):
        gap = plain[end : found.start()]
        gaps.append(LINE if "\n" in gap or not words else MARK if gap.strip() else SPACE)
        words.append(found[0].casefold())
        end = found.end()
        places.append((origin[found.start()], origin[end]))
    return Spelt(tuple(words), (*gaps, LINE), tuple(places))


def _unescaped(text: str) -> Iterator[tuple[str, range | list[int]]]:
    """Yield the text piece by piece, with the place from which each character came."""
    end = 0
    for found in _ESCAPE.finditer(text):
        yield text[end : found.start()], range(end, found.start())
        if found[0][0] == "\\":
            meant = json.loads('"' + re.sub(r"\\+", r"\\", found[0]) + '"')
        else:
            meant = html.unescape(html.unescape(found[0])) if found[0][0] == "&" else unquote(found[0])
        yield meant, [found.start()] * len(meant)
        end = found.end()
    yield text[end:], range(end, len(text))
