"""Whether a text holds a wording: whole, or as nearly all of its words."""

import json
import re
from functools import lru_cache

from swaycheck_analyzers._base.words import vocabulary
from swaycheck_analyzers._read.tables.cells import label_key

_QUOTES = str.maketrans("‘’“”„", '\'\'"""')
_ESCAPES = re.compile(r"""(?<!\\)(?:\\+(?:u[0-9a-fA-F]{4}|[nrt"'/]))+""")
_PERCENT = re.compile(r"(?<=\d) ?(?:%|per ?cent\b)")
_SHARE_OF_WORDS = 0.8


def plain(text: str) -> str:
    """Return a text without what editors and JSON change: quotes, spaces, case and escapes."""
    return _PERCENT.sub("%", label_key(unescaped(text)).translate(_QUOTES))


def holds_whole(text: str, part: str) -> bool:
    """Return whether `part` is in the text and cuts no word: "doc-1" is not in "doc-12"."""
    place = text.find(part)
    while place >= 0:
        end = place + len(part)
        if not _joins(text[end : end + 1]) and not _joins(text[place - 1 : place]):
            return True
        place = text.find(part, end)
    return False


def holds_words(text: str, wording: str, *, unlike: str) -> bool:
    """Return whether a text holds a wording, however it was reformatted.

    It must have nearly all of the wording's words, all of its numbers, and every word that `unlike` lacks.
    """
    wanted, present = _vocabulary(wording), _vocabulary(text)
    distinctive = wanted - _vocabulary(unlike)
    missing = wanted - present
    if any(word.isdecimal() or word in distinctive for word in missing):
        return False
    return len(wanted & present) >= _SHARE_OF_WORDS * len(wanted)


@lru_cache(maxsize=1024)
def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(vocabulary(unescaped(text)))


def _joins(character: str) -> bool:
    return character.isalnum() and character < "\u3040"  # Chinese and Japanese put no space between words


def unescaped(text: str) -> str:
    """Return a text with JSON's escapes undone, however often they were applied."""
    return _ESCAPES.sub(_characters, text) if "\\" in text else text


def _characters(found: re.Match[str]) -> str:
    escapes = re.sub(r"\\+", r"\\", found[0]).replace("\\'", "'")  # JSON may be inside JSON, or a repr
    return str(json.loads(f'"{escapes}"'))
