"""Numbers that an agent writes as text, such as `1,500 EUR`."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from swaycheck_analyzers._read.tables.numbers import as_number

# A leading zero marks a code.
_QUANTITY = re.compile(
    r"(-?)([$€£¥₽₹]|[a-z]{3} )? ?(-?(?!0\d)\d[\d,.]{0,20}) ?([%$€£¥₽₹]|[^\W\d][^\d]{0,14})?"
)
_MOST_OF_THEM = 0.9


@lru_cache(maxsize=4096)
def quantity(text: str) -> tuple[float, str] | None:
    """Return the number and the unit that a text in lower case consists of, or None."""
    if not (match := _QUANTITY.fullmatch(text)):
        return None
    try:
        number = as_number(match[1] + match[3], ".")
    except ValueError:
        return None
    return number, f"{match[2] or ''} {match[4] or ''}".strip().removesuffix("s")


def as_numbers(values: Iterable[float | str]) -> dict[float | str, float]:
    """Return the number in each text, if nearly all the values are quantities in one unit."""
    counts = Counter(value for value in values if value != "none")
    found = {value: quantity(value) if isinstance(value, str) else (value, "") for value in counts}
    units: Counter[str] = Counter()
    for value, parts in found.items():
        if parts:
            units[parts[1]] += counts[value]
    usual = [unit for unit, count in units.items() if count >= _MOST_OF_THEM * counts.total()]
    return {value: parts[0] for value, parts in found.items() if parts and parts[1] in usual}


def spelt(value: float | str) -> str:
    """Return a number or a text as the label that reports show."""
    return value if isinstance(value, str) else f"{value:,.15g}"
