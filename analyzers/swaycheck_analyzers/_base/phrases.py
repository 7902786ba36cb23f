"""Small pieces of the sentences that warnings, errors and reports are made of."""

import difflib
from collections.abc import Collection, Iterable

_MOST_NAMES = 5
_LONGEST_NAME = 60


def listed(items: Iterable[str]) -> str:
    """Return the items as a list in prose: `a`, `a and b`, `a, b and c`."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Return a count with its noun: `1 run`, `1,200 runs`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def runs_of(count: int) -> str:
    return counted(count, "run")


def some(names: Iterable[object]) -> str:
    """Return the first few names, quoted, and how many more there are."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text[:_LONGEST_NAME]) for text in texts[:_MOST_NAMES])
    return f"{shown} and {len(texts) - _MOST_NAMES:,} more" if len(texts) > _MOST_NAMES else shown


def nearest(word: str, known: Iterable[str], *, cutoff: float = 0.6) -> str | None:
    """Return the known word that `word` may be a slip for, ignoring case, or None if none is close."""
    by_key = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.strip().casefold(), by_key, n=1, cutoff=cutoff)
    return by_key[close[0]] if close else None


def did_you_mean(word: str, known: Iterable[str], *, otherwise: str = "") -> str:
    """Return a sentence that offers the nearest known word, or `otherwise` if none is close."""
    close = nearest(word, known)
    return f'Did you mean "{close}"?' if close else otherwise


def suggestion(word: str, known: Collection[str]) -> str:
    """Return a sentence that offers the nearest known word, or else lists them all."""
    return did_you_mean(word, known, otherwise=f"Choose from: {', '.join(known)}.")
