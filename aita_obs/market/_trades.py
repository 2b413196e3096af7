"""Trades: their checks, and the bars they make."""

import numpy as np

from aita_obs.core import InputError
from aita_obs.market._book import no_overlap, prevailing_mid
from aita_obs.market._clean import mean_of_runs
from aita_obs.market._columns import PRICES
from aita_obs.market._interval import counted
from aita_obs.market._rows import Rows, bar_opens, drop_faulty, runs
from aita_obs.market._understand import Understood, list_headers


def good_trades(table: Understood, notes: list[str]) -> Rows:
    """Return a table's trades as `price` and, where it has sizes, `size` and `side`."""
    rows, raw = table.rows, table.raw
    if "price" not in rows.columns:
        raise InputError(
            f"Found no trades in {raw.name}, among {list_headers(raw)}. Trades need a "
            "column headed price and none headed close, and may have size and side."
        )
    columns = {"price": (price := rows.columns["price"])}
    faults = {"a missing or non-positive price": ~((price > 0) & (price < np.inf))}
    if sizes := rows.present(("size", "volume")):
        columns["size"] = sizes[0]
        columns["side"] = rows.columns.get("side", np.full(len(rows), np.nan))
        faults["a missing or negative size"] = ~((sizes[0] >= 0) & (sizes[0] < np.inf))
    rows = Rows(rows.time, columns)
    return drop_faulty(rows, raw, "trade", faults, notes, ignored=table.ignored)


def trade_bars(
    trades: Rows, book: Rows | None, interval_ns: int, notes: list[str]
) -> Rows:
    """Return a bar for each interval that has a trade."""
    opens = bar_opens(trades.time, interval_ns)
    return _summed(trades, _measures(trades, book, interval_ns), opens, notes)


def with_trades(
    bars: Rows, trades: Rows, book: Rows | None, interval_ns: int, notes: list[str]
) -> Rows:
    """Take prices and volume from the trades, in each bar that has some."""
    holder = np.searchsorted(bars.time, trades.time, side="right") - 1
    inside = (holder >= 0) & (trades.time < bars.time[holder] + interval_ns)
    if not inside.any():
        raise no_overlap("trades", trades, bars)
    if count := np.count_nonzero(~inside):
        notes.append(f"Left out {counted(count, 'trade')} outside the bars.")
    measures = _measures(trades, book, interval_ns).take(inside)
    traded = _summed(trades.take(inside), measures, bars.time[holder[inside]], notes)
    if quiet := len(bars) - len(traded):
        notes.append(f"Kept the given prices in {counted(quiet, 'bar')} with no trade.")
    at = np.searchsorted(bars.time, traded.time)
    merged = {}
    for name, values in traded.columns.items():
        # An open equal to the close fills just as a bar with no open does.
        absent = bars.columns["close"] if name in PRICES else np.full(len(bars), np.nan)
        merged[name] = bars.columns.get(name, absent).copy()
        merged[name][at] = values
    for name, extreme in (("high", np.maximum), ("low", np.minimum)):
        if name not in bars.columns:
            merged[name] = extreme(merged[name], merged["open"])
    return bars.updated(merged)


def _measures(trades: Rows, book: Rows | None, interval_ns: int) -> Rows:
    """Return what is measured on each trade and averaged over a bar."""
    measures = {"trade_gap": np.append(np.nan, np.diff(trades.time) / 1e9)}
    if book is not None:
        mid = prevailing_mid(book, trades.time, interval_ns)
        measures["effective_spread"] = 2 * np.abs(trades.columns["price"] - mid) / mid
    return Rows(trades.time, measures)


def _summed(trades: Rows, measures: Rows, opens: np.ndarray, notes: list[str]) -> Rows:
    first, last = runs(opens)
    price = trades.columns["price"]
    bars = {
        "open": price[first],
        "high": np.maximum.reduceat(price, first),
        "low": np.minimum.reduceat(price, first),
        "close": price[last],
        "trade_count": last - first + 1.0,
    }
    if "size" in trades.columns:
        size, side = trades.columns["size"], trades.columns["side"]
        sideless = np.isnan(side)
        if count := np.count_nonzero(sideless):
            notes.append(
                f"Counted {counted(count, 'trade')} with no side half as buys."
            )
        bars["volume"] = np.add.reduceat(size, first)
        bars["value"] = np.add.reduceat(size * price, first)
        bars["buy_volume"] = np.add.reduceat(
            size * np.where(sideless, 0.5, side), first
        )
    means = {name: mean_of_runs(v, first) for name, v in measures.columns.items()}
    return Rows(opens[first], bars | means)
