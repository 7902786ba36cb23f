"""The market that every arm trades in: the table of prices, and the limits on positions.

The table has a column for each asset, or a row for each asset and time.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path

import numpy as np

from swaycheck_analyzers._audit.journal import Weights
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._designs.debate.config import PortfolioConfig
from swaycheck_analyzers._designs.debate.inputs.clock import Clock, When
from swaycheck_analyzers._designs.debate.inputs.columns import missing_column, open_table
from swaycheck_analyzers._read.tables.cells import label_key
from swaycheck_analyzers._read.tables.table import Table
from swaycheck_analyzers._stats.layout import Floats

_COLUMNS = {
    "time": ("date", "datetime", "timestamp", "day"),
    "asset": ("ticker", "symbol", "entity"),
    "price": ("adj_close", "adjusted_close", "close"),
    "currency": ("ccy",),
}
_SIGNS = {
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "TWD"),
    "€": ("EUR",),
    "£": ("GBP",),
    "¥": ("JPY", "CNY"),
    "₽": ("RUB",),
    "₹": ("INR",),
}
_SIGN = re.compile(f"[{''.join(_SIGNS)}]")
_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$")
_ROW_NUMBERS = re.compile(r"|#|index|unnamed: ?\d+|column ?\d+", re.IGNORECASE)
_PRICE_RANGE = (1e-12, 1e15)
_ROUNDING = 1e-3  # three weights of 0.3334 are no breach
_SUSPECT_RATIO = 1.4  # a three-for-two split, give or take the day's move

Quote = tuple[int, str, str, float | None]  # its row, column, asset and price


@dataclass(frozen=True, slots=True)
class Market:
    """Every asset's price at each of a rising series of times, called ticks."""

    assets: tuple[str, ...]
    seconds: Floats  # the earliest that each tick can have been
    days: Sequence[date]
    prices: Floats  # by tick and asset

    def tick_after(self, seconds: float) -> int:
        """Return the first tick that is surely later, which may be one past the last."""
        return int(self.seconds.searchsorted(seconds, side="right"))


def asset_name(text: str) -> str:
    """Return the form of an asset's name by which answers, events and prices are matched."""
    return label_key(text).upper()


def within_limits(weights: Weights, rules: PortfolioConfig) -> Weights:
    """Clip each weight, then scale all down until the cash floor holds. What is cut off stays in cash."""
    clipped = {
        asset: min(max(weight, rules.min_weight), rules.max_weight) for asset, weight in weights.items()
    }
    exposure, most = sum(map(abs, clipped.values())), 1 - rules.min_cash
    if exposure <= most:
        return clipped
    return {asset: weight * most / exposure for asset, weight in clipped.items()}


def was_cut(asked: Weights, allowed: Weights) -> bool:
    """Return whether the limits changed a weight by more than rounding."""
    return any(abs(weight - allowed[asset]) > _ROUNDING for asset, weight in asked.items())


def load_market(
    path: Path | Table, rules: PortfolioConfig, wanted: Sequence[str], clock: Clock, notices: list[Notice]
) -> Market:
    """Read the prices of the assets `wanted`, or of all. Rows may come in any order."""
    table, columns = open_table(path, _COLUMNS)
    notices += table.notices
    if columns["time"] is None:
        raise missing_column(table, "date")
    times = clock.column(table, columns["time"], hour=_price_time(rules))
    currencies = table.texts(columns["currency"])
    rows: dict[float, tuple[int, When, dict[str, float]]] = {}
    assets: dict[str, None] = {}
    repeated = 0
    for index, column, asset, price in _quotes(table, columns, wanted):
        when = times[index]
        if when is None:
            raise table.error(index, columns["time"], "it is empty. Give the date, or remove the row")
        assets[asset] = None
        known = rows.setdefault(when.earliest, (index, when, {}))[2]
        if price is None:
            continue
        if not _PRICE_RANGE[0] <= price <= _PRICE_RANGE[1]:
            raise table.error(index, column, f"{price:g} cannot be a price. Correct it, or leave it empty")
        _require_currency(table, index, column, currencies[index], rules.currency.upper())
        repeated += asset in known
        if known.setdefault(asset, price) != price:
            problem = (
                f"duplicated price: {asset} has {known[asset]:g} and {price:g} on {when.given}. Keep one"
            )
            raise table.error(index, column, problem)
    if absent := [asset for asset in wanted if asset not in assets]:
        raise InputError(f"{table.name}: it has no prices for {absent[0]}. Add them, or correct the name.")
    if not assets:
        raise missing_column(table, "of prices")
    if repeated:
        notices.append(Notice("prices", f"{table.name} repeats {repeated:,} prices. Each counts once."))
    if list(rows) not in (sorted(rows), sorted(rows, reverse=True)) and columns["asset"] is None:
        notices.append(Notice("prices", f"The dates in {table.name} were out of order, and were sorted."))
    names = tuple(sorted(assets))
    whole = _whole_rows(table, [rows[key] for key in sorted(rows)], names, rules, notices)
    return Market(
        names,
        np.array([when.earliest for when, _ in whole]),
        [when.day for when, _ in whole],
        np.array([[prices[asset] for asset in names] for _, prices in whole]),
    )


def refuse_splits(path: Path | Table, market: Market, rules: PortfolioConfig, since: float) -> None:
    """Refuse a jump that looks like a split, after the Unix time `since`, unless the study confirms it."""
    confirmed = {(asset_name(name), day) for name, days in rules.confirmed_jumps.items() for day in days}
    first = market.tick_after(since)
    moves = np.abs(np.diff(np.log(market.prices[first:]), axis=0))
    jumps = [
        (market.assets[column], market.days[tick + 1], *market.prices[tick : tick + 2, column])
        for tick, column in np.argwhere(moves >= np.log(_SUSPECT_RATIO)) + np.array([first, 0])
        if (market.assets[column], market.days[tick + 1]) not in confirmed
    ]
    if jumps:
        (asset, day, before, after), *others = jumps
        also = f" Other jumps: {some([f'{one[0]} on {one[1]}' for one in others])}." if others else ""
        raise InputError(
            f"{path.name}: {asset} goes from {before:g} to {after:g} on {day}, which looks like a split or a "
            "change of unit. Use adjusted prices. If the move was real, confirm it in [portfolio]: "
            f'confirmed_jumps = {{ "{asset}" = [{day}] }}.{also}'
        )


def _quotes(table: Table, columns: dict[str, str | None], wanted: Sequence[str]) -> Iterator[Quote]:
    if columns["asset"] is not None:
        if (column := columns["price"]) is None:
            raise missing_column(table, "price")
        for index, (name, price) in enumerate(
            zip(table.texts(columns["asset"]), table.numbers(column), strict=True)
        ):
            if name is None:
                raise table.error(index, columns["asset"], "it is empty. Name the asset, or remove the row")
            if not wanted or asset_name(name) in wanted:
                yield index, column, asset_name(name), price
        return
    if table.find("open") and table.find("close"):
        raise missing_column(table, "asset, and Open and Close look like one asset's prices")
    for column in table.columns:
        asset = asset_name(_UNIT.sub("", column))
        if column in {columns["time"], columns["currency"]} or _ROW_NUMBERS.fullmatch(asset):
            continue
        if not wanted or asset in wanted:
            yield from ((index, column, asset, price) for index, price in enumerate(table.numbers(column)))


def _require_currency(table: Table, index: int, column: str, stated: str | None, currency: str) -> None:
    unit, cell = _UNIT.search(column), table.rows[index].get(column)
    marks = [stated.upper()] if stated else []
    marks += re.findall(rf"\b[A-Z]{{3}}\b|{_SIGN.pattern}", unit[1]) if unit else []
    marks += _SIGN.findall(cell) if isinstance(cell, str) else []
    for mark in marks:
        if currency not in _SIGNS.get(mark, (mark,)):
            problem = (
                f"mixed currencies: this price is in {mark}, and the portfolio is in {currency}. "
                "Convert the prices, or set `currency` in [portfolio]"
            )
            raise table.error(index, column, problem)


def _whole_rows(
    table: Table,
    rows: list[tuple[int, When, dict[str, float]]],
    assets: Sequence[str],
    rules: PortfolioConfig,
    notices: list[Notice],
) -> list[tuple[When, dict[str, float]]]:
    """Return the times at which every asset has a price.

    An old price is never carried forward: a trade at it would profit from what has happened since.
    """
    whole = [(when, prices) for _, when, prices in rows if len(prices) == len(assets)]
    for index, when, prices in rows if rules.missing_prices == "refuse" else ():
        if len(prices) < len(assets):
            absent = next(asset for asset in assets if asset not in prices)
            problem = (
                f"missing price: {absent} has none on {when.given}. Add it, or set "
                'missing_prices = "skip" in [portfolio] to leave out such dates for all assets'
            )
            raise table.error(index, None, problem)
    if not whole:
        raise InputError(f"{table.name}: no date has a price for every asset. Name fewer under `assets`.")
    if len(whole) < len(rows):
        message = f"{len(rows) - len(whole):,} of {len(rows):,} dates lack a price. Nothing trades on them."
        notices.append(Notice("missing_prices", message))
    return whole


def _price_time(rules: PortfolioConfig) -> time | None:
    if rules.price_time is None:
        return None
    try:
        hour = time.fromisoformat(str(rules.price_time).zfill(5))
    except ValueError:
        hour = None
    if hour is None or hour.tzinfo:
        raise InputError(
            f'`price_time` in [portfolio] cannot be "{rules.price_time}". Write an hour in the study\'s '
            '`timezone`, such as "16:00".'
        )
    return hour
