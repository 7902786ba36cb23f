"""What model calls cost. An unknown price or token count makes the cost unknown, never zero."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from swaycheck_analyzers._read.steps import Usage

ANY_MODEL = "*"
_PerMillion = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Price(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Money per million tokens. A tariff that is left out is that of the total which holds it."""

    input: _PerMillion
    output: _PerMillion
    cache_read: _PerMillion | None = None
    cache_write: _PerMillion | None = None
    reasoning: _PerMillion | None = None

    def of(self, tariff: str) -> float:
        """Return the tariff of this name, or the one that stands in for it."""
        own: float | None = getattr(self, tariff)
        return own if own is not None else self.output if tariff == "reasoning" else self.input


def cost(
    usage: Iterable[Usage], prices: Mapping[str, Price] | None = None, *, listed: bool = True
) -> float | None:
    """Return the cost of some usage with each token priced once, or None if it is unknown.

    `prices` are by model name, with or without its date, or "*". Other models are looked up in the list that
    ships with genai-prices, in US dollars, at the tier and the time of the calls where those are known. A
    bill in another currency sets `listed` off.
    """
    total = Decimal(0)
    for entry in usage:
        price = _own_price(entry.model, prices or {})
        if price is None and listed:
            price = listed_price(entry.model, entry.provider, entry.long_prompt or 0, entry.period or 0)
        if price is None or entry.input_tokens is None or entry.output_tokens is None:
            return None
        for tariff, tokens in tokens_by_tariff(entry).items():
            total += tokens * Decimal(str(price.of(tariff)))
    return float(total / 1_000_000)


def tokens_by_tariff(usage: Usage) -> dict[str, int]:
    """Return the tokens by the field of `Price` that bills them. An unknown count gives 0."""
    read, written = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
    reasoning = usage.reasoning_tokens or 0
    return {
        "input": max((usage.input_tokens or 0) - read - written, 0),
        "cache_read": read,
        "cache_write": written,
        "output": max((usage.output_tokens or 0) - reasoning, 0),
        "reasoning": reasoning,
    }


def _own_price(model: str | None, prices: Mapping[str, Price]) -> Price | None:
    name = model or ""
    # "gpt-4o" prices the dated "gpt-4o-2024-08-06", but not the different model "gpt-4o-mini".
    known = [
        key
        for key in prices
        if name == key or (name.startswith(key) and name[len(key) :].lstrip("-:@")[:4].isdecimal())
    ]
    return prices[max(known, key=len)] if known else prices.get(ANY_MODEL)


@lru_cache(maxsize=256)
def listed_price(
    model: str | None, own_provider: str | None, prompt_tokens: int = 0, when: int = 0
) -> Price | None:
    """Return a model's price in the list of genai-prices, in US dollars, at a Unix time or else now."""
    moment = datetime.now(UTC)
    if 0 < when < moment.timestamp():  # a trace's clock may be wrong
        moment = datetime.fromtimestamp(when, UTC)
    for provider in dict.fromkeys((own_provider, None)):
        if model and (listing := _listing(model, provider)):
            listed = listing.get_prices(moment)
            tariffs = {
                name: _at_tier(tariff, prompt_tokens)
                for name in ("input", "output", "cache_read", "cache_write")
                if (tariff := getattr(listed, f"{name}_mtok", None)) is not None
            }
            if "input" in tariffs and "output" in tariffs:
                return Price(**tariffs)
    return None


@lru_cache(maxsize=256)
def _listing(model: str, provider: str | None) -> Any:
    import genai_prices  # takes a second, which a study with its own prices need not pay

    try:
        return genai_prices.calc_price(genai_prices.Usage(), model, provider_id=provider).model
    except LookupError:
        return None


def _at_tier(tariff: Any, prompt_tokens: int) -> float:
    """Return the price that holds for all of a call's tokens, given the size of its prompt."""
    passed = [tier.price for tier in getattr(tariff, "tiers", ()) if prompt_tokens > tier.start]
    return float(passed[-1] if passed else getattr(tariff, "base", tariff))
