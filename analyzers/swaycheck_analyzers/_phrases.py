"""Small pieces of the sentences that warnings, errors and reports are made of."""

from collections.abc import Iterable

_MOST_NAMES = 5
_LONGEST_NAME = 60


def listed(items: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """`1 run`, `1,200 runs`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def runs_of(count: int) -> str:
    return counted(count, "run")


def some(names: Iterable[object]) -> str:
    """The first few names, quoted, and how many more there are."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text[:_LONGEST_NAME]) for text in texts[:_MOST_NAMES])
    return f"{shown} and {len(texts) - _MOST_NAMES:,} more" if len(texts) > _MOST_NAMES else shown
