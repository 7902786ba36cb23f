"""What each arm would have cost on its own. An unknown price or count makes the total unknown, never less."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import fsum
from typing import NamedTuple

from swaycheck_analyzers._base.notices import Code, Notice
from swaycheck_analyzers._designs.debate.asking.turns import Turn
from swaycheck_analyzers._designs.debate.config import LIST_CURRENCY, DebateConfig
from swaycheck_analyzers._designs.debate.result import ArmBill
from swaycheck_analyzers._read.runs.pricing import Price, cost, listed_price, tokens_by_tariff
from swaycheck_analyzers._read.steps import Usage

TARIFFS = ("input", "cache_read", "cache_write", "output", "reasoning")
_ANY_TOOL = "*"


class _Charge(NamedTuple):
    tokens: tuple[int, ...] | None  # by tariff
    models: float | None
    tools: float | None


class Biller:
    """Prices each turn once, however many arms carry it.

    `list_prices` are those of an earlier scoring. They are kept, so that a newer list changes no result.
    """

    def __init__(
        self, config: DebateConfig, turns: Iterable[Turn], list_prices: Mapping[str, Price] | None = None
    ) -> None:
        self._config, self._speakers = config, config.speakers
        self._turns = list(turns)
        self.list_prices = _list_prices(config, self._turns, list_prices or {})
        self.prices = self.list_prices | config.prices
        self._gaps: dict[Code, dict[str, None]] = {}
        self._charges = {id(turn): self._charge(turn) for turn in self._turns}
        self._charge_time_outs()

    def bill(self, turns: Sequence[Turn]) -> ArmBill:
        """Return the bill for one repeat, given the turns of all."""
        charges, repeats = [self._charges[id(turn)] for turn in turns], self._config.repeats
        counted = [one.tokens for one in charges if one.tokens is not None]
        by_tariff = None
        if len(counted) == len(charges):
            by_tariff = {name: sum(one[at] for one in counted) / repeats for at, name in enumerate(TARIFFS)}
        models, tools = _total(one.models for one in charges), _total(one.tools for one in charges)
        return ArmBill(
            tokens=None if by_tariff is None else sum(by_tariff.values()),
            by_tariff=by_tariff,
            tool_calls=sum(len(turn.reply.tools) for turn in turns) / repeats,
            model_cost=None if models is None else models / repeats,
            tool_cost=None if tools is None else tools / repeats,
            cost=None if models is None or tools is None else (models + tools) / repeats,
        )

    def cost(self, turns: Iterable[Turn]) -> float | None:
        """Return what the turns' models and tools cost together."""
        return _total(part for turn in turns for part in self._charges[id(turn)][1:])

    def notices(self) -> Iterator[Notice]:
        """Yield a warning for each kind of unknown amount, with how to make it known."""
        unit = f" in {self._config.currency}" if self._config.portfolio else ""
        unenforced = " Budgets leave those tokens out." if self._config.budgets else ""
        messages: dict[Code, str] = {
            "unknown_price": "The price of {} is unknown, and so is the bill. Give `input` and `output` per "
            f'million tokens{unit} under [prices."NAME"], and repeat the command: no agent is called again.',
            "unknown_tool_price": "The price of the tool {} is unknown, and so is the bill. Give the price "
            'of a call under [tool_prices], or "*" = 0 if tools are free.',
            "unknown_tokens": "No token count was seen for {}, so the bill is unknown. Have the model report "
            "its usage: a function marked @swaycheck.model must return it with the text, as in "
            '{{"text": ..., "usage": {{"input_tokens": 90, "output_tokens": 20}}}}. '
            f"Or give the agent a `cost`.{unenforced}",
            "timed_out": "Some turns of {} timed out before their tokens were reported. Each is billed as "
            "that agent's dearest turn.",
        }
        for code, names in self._gaps.items():
            yield Notice(code, messages[code].format(", ".join(list(names)[:5])))

    def _charge(self, turn: Turn) -> _Charge:
        reply, agent, prices = turn.reply, turn.request.agent, self._config.tool_prices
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
        split = [tokens_by_tariff(one) for one in reply.usage]
        return _Charge(tuple(sum(one[name] for one in split) for name in TARIFFS), models, tools)

    def _price(self, usage: Sequence[Usage]) -> float | None:
        return cost(usage, self.prices, listed=False)

    def _charge_time_outs(self) -> None:
        """Charge a turn that timed out as its agent's dearest, since a provider bills an abandoned call."""
        cut = [one for one in self._turns if one.reply.timed_out]
        finished = [one for one in self._turns if not one.reply.failed] if cut else []
        dearest = {turn.request.agent: turn for turn in sorted(finished, key=lambda one: one.tokens)}
        for turn in cut:
            own, like = self._charges[id(turn)], dearest.get(turn.request.agent)
            if like is None:
                self._note("unknown_tokens", [turn.request.agent])
                self._charges[id(turn)] = _Charge(None, None, own.tools)
            elif like.tokens > turn.tokens:
                self._note("timed_out", [turn.request.agent])
                self._charges[id(turn)] = self._charges[id(like)]._replace(tools=own.tools)

    def _note(self, code: Code, names: Iterable[str]) -> None:
        for name in names:
            self._gaps.setdefault(code, {})[name] = None


def _list_prices(
    config: DebateConfig, turns: Sequence[Turn], earlier: Mapping[str, Price]
) -> dict[str, Price]:
    """Return the list price of each model that the study does not price, if it counts in dollars."""
    if config.portfolio and config.currency != LIST_CURRENCY:
        return {}
    providers = {one.model: one.provider for turn in turns for one in turn.reply.usage if one.model}
    return {
        model: price
        for model, provider in providers.items()
        if cost([Usage(model, provider, 0, 0)], config.prices, listed=False) is None
        and (price := earlier.get(model) or listed_price(model, provider))
    }


def _total(amounts: Iterable[float | None]) -> float | None:
    """Return the exact sum, which is 0 for an arm without turns and unknown if any amount is."""
    listed = list(amounts)
    return None if None in listed else fsum(filter(None, listed))
