"""Sums of tokens and of their cost. A sum with an unknown term is unknown, never zero or too low."""

import sys
from collections.abc import Iterable, Mapping
from typing import TypeVar

import msgspec

from swaycheck_analyzers._read.runs.pricing import Price, cost
from swaycheck_analyzers._read.steps import Step, Usage

Number = TypeVar("Number", int, float)
_UNKNOWN = Usage()
# No list price has a tier below this, or changes within a half hour, so such calls can be priced as a sum.
_LOWEST_TIER = 32_000
_PERIOD_SECONDS = 1800


class Spend(msgspec.Struct, frozen=True, gc=False):
    """What some model calls used in all. None is unknown, as it is where no call is on record."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


def spend_of(
    usage: Iterable[Usage], prices: Mapping[str, Price] | None = None, *, listed: bool = True
) -> Spend:
    """Return the total tokens and cost of some model calls.

    Args:
        usage: The tokens of single calls, or sums of them.
        prices: The user's own prices, by model name.
        listed: Look up other models in the list of genai-prices, which is in US dollars.
    """
    sums = by_model(usage)
    return Spend(
        total([one.input_tokens for one in sums]),
        total([one.output_tokens for one in sums]),
        cost(sums, prices, listed=listed) if sums else None,
    )


def usage_of(models: list[Step]) -> tuple[Usage, ...]:
    """Return the tokens of these calls, summed per model. A failed call that counted none is left out."""
    return by_model(
        [_placed(call) for call in models if not (call.failed and _is_uncounted(call.usage or _UNKNOWN))]
    )


def _placed(call: Step) -> Usage:
    """Return a call's usage, with the size and the time that choose among a model's list prices."""
    usage = call.usage or _UNKNOWN
    tokens = usage.input_tokens or 0
    return msgspec.structs.replace(
        usage,
        long_prompt=tokens if tokens > _LOWEST_TIER else msgspec.UNSET,
        period=call.start_ns // 10**9 // _PERIOD_SECONDS * _PERIOD_SECONDS or msgspec.UNSET,
    )


def by_model(usage: Iterable[Usage]) -> tuple[Usage, ...]:
    """Return the tokens summed per model and price. Calls that recorded none stay apart, as unknown."""
    groups: dict[tuple[object, ...], list[Usage]] = {}
    for one in usage:
        key = (one.model, one.provider, one.long_prompt, one.period, _is_uncounted(one))
        groups.setdefault(key, []).append(one)
    return tuple([_summed(group) for group in groups.values()])


def _is_uncounted(usage: Usage) -> bool:
    return usage.input_tokens is None and usage.output_tokens is None


def total(terms: list[Number | None]) -> Number | None:
    """Return the sum, or None if there is no term or any is unknown."""
    return None if not terms or None in terms else sum([term for term in terms if term is not None])


def _summed(group: list[Usage]) -> Usage:
    first = group[0]
    if len(group) == 1:
        return first
    return Usage(
        first.model and sys.intern(first.model),  # an archive's runs all name the same few
        first.provider and sys.intern(first.provider),
        total([usage.input_tokens for usage in group]),
        total([usage.output_tokens for usage in group]),
        _subtotal([usage.cache_read_tokens for usage in group]),
        _subtotal([usage.cache_write_tokens for usage in group]),
        _subtotal([usage.reasoning_tokens for usage in group]),
        first.long_prompt,
        first.period,
    )


def _subtotal(counts: list[int | None]) -> int | None:
    """Sum counts of cached or reasoning tokens, which libraries leave out when they are 0."""
    return None if counts.count(None) == len(counts) else sum(filter(None, counts))
