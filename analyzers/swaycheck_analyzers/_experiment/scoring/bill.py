"""What each arm would have cost on its own. An unknown price or count makes the total unknown, never less."""

from collections.abc import Iterable, Iterator, Sequence
from math import fsum
from typing import NamedTuple

from swaycheck_analyzers._experiment.asking.turns import Turn
from swaycheck_analyzers._experiment.keys import DebateKeys
from swaycheck_analyzers._experiment.result import Bill
from swaycheck_analyzers._problems import Notice
from swaycheck_analyzers._readers.steps import Usage
from swaycheck_analyzers._runs.pricing import cost

TARIFFS = ("input", "cache_read", "cache_write", "output", "reasoning")
LIST_CURRENCY = "USD"
_ANY_TOOL = "*"


class _Charge(NamedTuple):
    tokens: tuple[int, ...] | None  # by tariff
    models: float | None
    tools: float | None


class Biller:
    """Prices each turn once, however many arms carry it."""

    def __init__(self, keys: DebateKeys, turns: Iterable[Turn]) -> None:
        self._keys, self._speakers = keys, keys.speakers
        self._listed = keys.portfolio is None or keys.portfolio.currency.upper() == LIST_CURRENCY
        self._turns = list(turns)
        self._gaps: dict[str, dict[str, None]] = {}
        self._charges = {id(turn): self._charge(turn) for turn in self._turns}
        self._charge_time_outs()

    def bill(self, turns: Sequence[Turn]) -> Bill:
        """The bill for one repeat, given the turns of all."""
        charges, repeats = [self._charges[id(turn)] for turn in turns], self._keys.repeats
        counted = [one.tokens for one in charges if one.tokens is not None]
        by_tariff = None
        if len(counted) == len(charges):
            by_tariff = {name: sum(one[at] for one in counted) / repeats for at, name in enumerate(TARIFFS)}
        models, tools = _total(one.models for one in charges), _total(one.tools for one in charges)
        return Bill(
            tokens=None if by_tariff is None else sum(by_tariff.values()),
            by_tariff=by_tariff,
            tool_calls=sum(len(turn.reply.tools) for turn in turns) / repeats,
            models=None if models is None else models / repeats,
            tools=None if tools is None else tools / repeats,
            total=None if models is None or tools is None else (models + tools) / repeats,
        )

    def cost(self, turns: Iterable[Turn]) -> float | None:
        """Models and tools together."""
        return _total(part for turn in turns for part in self._charges[id(turn)][1:])

    def notices(self) -> Iterator[Notice]:
        """What is unknown, and how to make it known."""
        unit = f" in {self._keys.portfolio.currency.upper()}" if self._keys.portfolio else ""
        unenforced = " Budgets leave those tokens out." if self._keys.budgets else ""
        messages = {
            "unknown_price": "The price of {} is unknown, and so is the bill. Give `input` and `output` per "
            f'million tokens{unit} under [prices."NAME"], and repeat the command: no agent is called again.',
            "unknown_tool_price": "The price of the tool {} is unknown, and so is the bill. Give the price "
            "of "
            'a call under [tool_prices], or "*" = 0 if tools are free.',
            "unknown_tokens": "No token count was seen for {}, so the bill is unknown. Have the model report "
            f"its usage, or mark its client with @swaycheck.model, or give the agent a `cost`.{unenforced}",
            "timed_out": "Some turns of {} timed out before their tokens were reported. Each is billed as "
            "that agent's dearest turn.",
        }
        for code, names in self._gaps.items():
            yield Notice(code, messages[code].format(", ".join(list(names)[:5])))

    def _charge(self, turn: Turn) -> _Charge:
        reply, agent, prices = turn.reply, turn.request.agent, self._keys.tool_prices
        unpriced = [] if _ANY_TOOL in prices else [name for name in reply.tools if name not in prices]
        self._note("unknown_tool_price", unpriced)
        tools = None if unpriced else fsum(prices.get(name, prices.get(_ANY_TOOL, 0)) for name in reply.tools)
        flat = self._speakers[agent].cost
        if not turn.tokens and (flat is not None or (reply.failed and not reply.usage)):
            return _Charge(None if reply.usage else (0,) * len(TARIFFS), flat or 0, tools)
        # No call reads nothing: some servers and proxies write zeros where they did not count.
        if not reply.usage or any(not one.input_tokens or one.output_tokens is None for one in reply.usage):
            self._note("unknown_tokens", [agent])
            return _Charge(None, None, tools)
        models = self._price(reply.usage)
        if models is None:
            self._note("unknown_price", [str(one.model) for one in reply.usage if self._price([one]) is None])
        return _Charge(tuple(map(sum, zip(*map(_by_tariff, reply.usage), strict=True))), models, tools)

    def _price(self, usage: Sequence[Usage]) -> float | None:
        return cost(usage, self._keys.prices, listed=self._listed)

    def _charge_time_outs(self) -> None:
        """A provider bills a call that we stopped waiting for."""
        cut = [one for one in self._turns if one.reply.timed_out]
        dearest: dict[str, Turn] = {}
        for turn in sorted(
            (one for one in self._turns if cut and not one.reply.failed), key=lambda t: t.tokens
        ):
            dearest[turn.request.agent] = turn
        for turn in cut:
            own, like = self._charges[id(turn)], dearest.get(turn.request.agent)
            if like is None:
                self._note("unknown_tokens", [turn.request.agent])
                self._charges[id(turn)] = _Charge(None, None, own.tools)
            elif like.tokens > turn.tokens:
                self._note("timed_out", [turn.request.agent])
                self._charges[id(turn)] = self._charges[id(like)]._replace(tools=own.tools)

    def _note(self, code: str, names: Iterable[str]) -> None:
        for name in names:
            self._gaps.setdefault(code, {})[name] = None


def _by_tariff(usage: Usage) -> tuple[int, ...]:
    read, written = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
    reasoning = usage.reasoning_tokens or 0
    plain_input = max((usage.input_tokens or 0) - read - written, 0)
    return plain_input, read, written, max((usage.output_tokens or 0) - reasoning, 0), reasoning


def _total(amounts: Iterable[float | None]) -> float | None:
    listed = list(amounts)
    return None if None in listed else fsum(filter(None, listed))
