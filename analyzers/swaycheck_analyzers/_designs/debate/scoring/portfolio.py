"""Turns an arm's decisions into trades, and its trades into an equity curve.

A trade is made at the first price after the answer was ready, and sized on what is known at that price. Cash
earns nothing and shorts cost nothing to borrow.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from swaycheck_analyzers._audit.journal import Position, Weights
from swaycheck_analyzers._designs.debate.asking.replies import as_label
from swaycheck_analyzers._designs.debate.config import DebateConfig
from swaycheck_analyzers._designs.debate.inputs.clock import DAY_SECONDS, When
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.inputs.market import Market, asset_name, within_limits
from swaycheck_analyzers._designs.debate.result import Portfolio
from swaycheck_analyzers._stats.layout import Floats

_YEAR_SECONDS = 365.25 * DAY_SECONDS
_MOST_CURVE_POINTS = 240
_COST_PRECISION = 1e-13  # of equity

Orders = dict[int, Weights]  # by tick, all the weights to hold from then on


class Slot(NamedTuple):
    """An event on the ticks of a market."""

    time: When
    settles: float
    opens: int  # the tick at which an instant answer would trade
    ends: int
    asset: str | None  # None: it sets all the weights


class EquityPath(NamedTuple):
    """One run of a portfolio, at each tick and after that tick's trades."""

    equity: Floats  # after trading costs, and before the bill
    holdings: Floats  # money in each asset
    trading_costs: float
    turnover: float


def slot_of(event: Event, market: Market, config: DebateConfig) -> Slot:
    """Place an event on the market's ticks. `ends` is past the last tick while its horizon is open."""
    assert event.time is not None and event.settles is not None  # noqa: PT018
    opens = market.tick_after(event.time.latest)
    asset = None if config.answers == "weights" else asset_name(event.entity or "")
    return Slot(event.time, event.settles, opens, max(market.tick_after(event.settles), opens + 1), asset)


class Book:
    """The trading of one period's events, which are in order of time. Each period starts in cash."""

    def __init__(self, config: DebateConfig, market: Market, events: Sequence[Event]) -> None:
        assert config.portfolio is not None
        self._rules, self._market = config.portfolio, market
        self._neutral = self._rules.neutral
        if self._neutral is None:
            self._neutral = 0.5 if config.answers == "probability" else 0
        self._by_label = {as_label(label, ()): weight for label, weight in self._rules.positions.items()}
        self.slots = [slot_of(event, market, config) for event in events]
        self.start, self.end = min(one.opens for one in self.slots), max(one.ends for one in self.slots)
        self._shown = np.unique(np.linspace(0, self.end - self.start, _MOST_CURVE_POINTS).round().astype(int))

    @property
    def curve_days(self) -> tuple[str, ...]:
        """Return the dates of the points that equity curves keep."""
        return tuple(self._market.days[self.start + at].isoformat() for at in self._shown)

    def orders(self, answers: Sequence[tuple[Position | None, float]]) -> Orders:
        """Return the orders for each event's answer and the seconds that it took. No answer, no order."""
        changes: list[tuple[int, int, str | None, Weights]] = []
        following: dict[str | None, Slot] = {}
        for index in reversed(range(len(self.slots))):
            slot, (answer, seconds) = self.slots[index], answers[index]
            tick = self._market.tick_after(max(slot.time.latest, slot.time.earliest + seconds))
            if answer is not None and tick < slot.ends:
                changes.append((tick, index, slot.asset, self._position(slot, answer)))
            after = following.get(slot.asset)
            if slot.asset and slot.ends < self.end and (after is None or after.time.latest > slot.settles):
                changes.append((slot.ends, index, slot.asset, {slot.asset: 0}))
            following[slot.asset] = slot
        orders: Orders = {}
        wanted: Weights = {}
        newest: dict[str | None, int] = {}
        for tick, index, asset, weights in sorted(changes, key=lambda change: change[:2]):
            if index >= newest.get(asset, 0):  # a slow answer does not undo a later one
                newest[asset] = index
                wanted = (wanted if asset else {}) | weights
                orders[tick] = within_limits(wanted, self._rules)
        return orders

    def equal_weight(self) -> Orders:
        """Return orders for equal weights, with the same limits and dates, and no delay."""
        assets = self._market.assets
        weights = within_limits(dict.fromkeys(assets, 1 / len(assets)), self._rules)
        return {slot.opens: weights for slot in self.slots}

    def trade(self, orders: Orders) -> EquityPath:
        """Carry out the orders. Weights apply to the equity that is left once the trade is paid for."""
        prices, rate = self._market.prices[self.start : self.end + 1], self._rules.cost_bps / 10_000
        holdings, cash = np.zeros_like(prices), np.full(len(prices), float(self._rules.capital))
        costs = turnover = 0.0
        ticks = [tick - self.start for tick in sorted(orders)]
        for at, until in zip(ticks, [*ticks[1:], len(prices)], strict=False):
            held, equity = holdings[at].tolist(), float(cash[at] + holdings[at].sum())
            weights = [orders[at + self.start].get(asset, 0) for asset in self._market.assets]
            wanted, traded = _rebalance(held, weights, equity, rate)
            costs += rate * traded
            turnover += traded / equity if equity > 0 else 0
            holdings[at : until + 1] = prices[at : until + 1] / prices[at] * wanted
            cash[at : until + 1] = equity - rate * traded - sum(wanted)
        return EquityPath(cash + holdings.sum(axis=1), holdings, costs, turnover)

    def summary(self, paths: Sequence[EquityPath], bills: Sequence[Sequence[float]] | None) -> Portfolio:
        """Return the mean over repeats. `bills` has each repeat's cost by event, paid from outside."""
        capital = self._rules.capital
        curves = [path.equity for path in paths]
        if bills is not None:
            ticks = [slot.opens - self.start for slot in self.slots]
            paid = (np.bincount(ticks, bill, len(curves[0])).cumsum() for bill in bills)
            curves = [curve - spent for curve, spent in zip(curves, paid, strict=True)]
        gross = fmean(path.equity[-1] + path.trading_costs for path in paths) - capital
        net = None if bills is None else fmean(curve[-1] for curve in curves) - capital
        risks = [risk for curve in curves if (risk := self._risk(curve))]
        weights = np.concatenate([_ratio(path.holdings, path.equity[:, None], 0)[:-1] for path in paths])
        return Portfolio(
            gross=gross,
            trading_costs=fmean(path.trading_costs for path in paths),
            net=net,
            gross_return=gross / capital,
            net_return=None if net is None else net / capital,
            turnover=fmean(path.turnover for path in paths),
            volatility=fmean(volatility for volatility, _ in risks) if risks else None,
            sharpe=fmean(sharpe for _, sharpe in risks) if risks and weights.any() else None,
            drawdown=fmean(_drawdown(curve, capital) for curve in curves),
            exposure=float(np.abs(weights).sum(axis=1).mean()),
            cash_share=float(1 - weights.sum(axis=1).mean()),
            equity=np.mean(curves, axis=0)[self._shown].round(2).tolist(),
        )

    def gains(self, ours: EquityPath, theirs: EquityPath) -> Floats:
        """Split the final gap in equity among the ticks, exactly (Frongello's linking).

        Plain differences of profit would not do: an early lead earns the market's return ever after, so one
        lucky week would look like a steady gain. Here each term is that tick's own difference in return,
        grown at our rate before it and at theirs after it.
        """
        capital = self._rules.capital
        before = np.concatenate([[capital], ours.equity[:-1]])
        their_growth = _ratio(theirs.equity, np.concatenate([[capital], theirs.equity[:-1]]), 1)
        after = np.concatenate([np.cumprod(their_growth[:0:-1])[::-1], [1]])
        gains: Floats = (ours.equity - before * their_growth) * after
        return gains

    def events_by_tick(self) -> list[int]:
        """Return, for each tick, the latest event whose answer could have been held into it."""
        opens = np.array([slot.opens for slot in self.slots])
        latest = np.maximum.accumulate(opens).searchsorted(np.arange(self.start, self.end + 1)) - 1
        return list(np.maximum(latest, 0))

    def _position(self, slot: Slot, answer: Position) -> Weights:
        if isinstance(answer, dict):
            return answer
        if self._by_label:
            return {str(slot.asset): self._by_label[answer]}
        return {str(slot.asset): (self._rules.scale or 0) * (float(answer) - (self._neutral or 0))}

    def _risk(self, curve: Floats) -> tuple[float, float] | None:
        """Return annual volatility and Sharpe ratio, at the prices' frequency, with no risk-free rate."""
        if len(curve) < 3 or curve.min() <= 0:
            return None
        returns = curve[1:] / np.concatenate([[self._rules.capital], curve[1:-1]]) - 1
        seconds = self._market.seconds[self.end] - self._market.seconds[self.start]
        per_year, deviation = len(returns) * _YEAR_SECONDS / seconds, float(returns.std(ddof=1))
        sharpe = float(returns.mean()) / deviation * math.sqrt(per_year) if deviation else 0
        return deviation * math.sqrt(per_year), sharpe


def _rebalance(
    held: list[float], weights: list[float], equity: float, rate: float
) -> tuple[list[float], float]:
    """Return the new holdings and the amount traded, by iteration: trade and cost depend on each other."""
    cost = 0.0
    while True:  # each pass shrinks the error by the cost rate, which is at most a tenth
        wanted = [weight * max(equity - cost, 0) for weight in weights]
        traded = sum([abs(new - old) for new, old in zip(wanted, held, strict=True)])
        if not abs(rate * traded - cost) > _COST_PRECISION * max(abs(equity), traded):
            return wanted, traded
        cost = rate * traded


def _ratio(above: Floats, below: Floats, otherwise: float) -> Floats:
    ratio: Floats = np.divide(above, below, out=np.full(above.shape, float(otherwise)), where=below != 0)
    return ratio


def _drawdown(curve: Floats, capital: float) -> float:
    return float((1 - curve / np.maximum(np.maximum.accumulate(curve), capital)).max())
