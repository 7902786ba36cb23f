"""What statements cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import astuple

from swaycheck_analyzers._audit.journal import Statement
from swaycheck_analyzers._audit.result import Bill
from swaycheck_analyzers._read.runs.pricing import Price, cost
from swaycheck_analyzers._read.steps import Usage

Number = TypeVar("Number", int, float)
_UNKNOWN = (Usage(),)


def bill(statements: Sequence[Statement], prices: Mapping[str, Price] | None) -> Bill:
    """Tokens, money and time. A statement whose tokens are not on record makes the totals unknown."""
    usage = [
        entry
        for statement in statements
        for entry in (_UNKNOWN if statement.usage is None else statement.usage)
    ]
    by_model: dict[tuple[str | None, str | None], list[Usage]] = defaultdict(list)
    for entry in usage:
        by_model[entry.model, entry.provider].append(entry)
    sums = [_summed(entries) for entries in by_model.values()]
    return Bill(
        input_tokens=_total(entry.input_tokens for entry in sums),
        output_tokens=_total(entry.output_tokens for entry in sums),
        cost=cost(sums, prices),
        latency_ms=_total(statement.latency_ms for statement in statements),
    )


def _summed(entries: list[Usage]) -> Usage:
    model, provider, inputs, outputs, *parts = zip(*map(astuple, entries), strict=True)
    return Usage(
        model[0], provider[0], _total(inputs), _total(outputs), *(sum(filter(None, part)) for part in parts)
    )


def _total(values: Iterable[Number | None]) -> Number | None:
    listed = list(values)
    known = [value for value in listed if value is not None]
    return sum(known) if known and len(known) == len(listed) else None
