"""Small pieces of the sentences that warnings and errors are made of."""

from collections.abc import Iterable

_MOST_NAMES = 5
_LONGEST_NAME = 60


def runs_of(count: int) -> str:
    return f"{count:,} run{'' if count == 1 else 's'}"


def some(names: Iterable[object]) -> str:
    """The first few names, quoted, and how many more there are."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text[:_LONGEST_NAME]) for text in texts[:_MOST_NAMES])
    return f"{shown} and {len(texts) - _MOST_NAMES:,} more" if len(texts) > _MOST_NAMES else shown
