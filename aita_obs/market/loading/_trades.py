"""Trades: their checks, and the bars they make."""

from collections.abc import Callable, Iterable

import numpy as np

from aita_obs.core import counted
from aita_obs.market._bars import PRICES, has_quotes
from aita_obs.market._rows import Rows, bar_opens, joined
from aita_obs.market._wording import flag
from aita_obs.market.loading._aggregation import (
    RunningMerge,
    as_bars,
    merged,
    refuse_run_below_zero,
)
from aita_obs.market.loading._book import no_overlap, prevailing_mid
from aita_obs.market.loading._faults import FaultCounter
from aita_obs.market.loading._orders import any_overlap, in_whole_orders, order_counts
from aita_obs.market.reading import Table


def trade_bars(
    tables: Callable[[], Iterable[Table]],
    given: Rows | None,
    mids: Rows | None,
    interval_ns: int,
    notes: list[str],
) -> Rows:
    """Return a bar for each interval with a trade, on the stamps of `given` bars."""
    counter, running = FaultCounter("trade"), RunningMerge(merged, notes)
    batches = (_good_trades(table, counter) for table in tables())
    spans = []
    for trades in in_whole_orders(batches, notes):
        spans.append((trades.time.min(), trades.time.max()))
        opens = _opens(trades.time, given, interval_ns)
        bars = as_bars(opens, trades.time, trades.columns["price"])
        running.add(bars.updated(_summands(trades, mids, interval_ns)))
    counter.report(notes)
    sums = running.result()
    assert sums is not None
    if "buy_orders" in sums.columns and any_overlap(spans):
        # An order's trades may lie in several batches, so all are counted together.
        trades = joined([_good_trades(t, FaultCounter("trade")) for t in tables()], [])
        bar = np.searchsorted(sums.time, _opens(trades.time, given, interval_ns))
        counts = order_counts(trades).items()
        sums = sums.updated({name: np.bincount(bar, each) for name, each in counts})
    return _averaged(sums, notes)


def repriced(bars: Rows, traded: Rows, notes: list[str]) -> Rows:
    """Take prices and volume from the trades, in each bar that has some."""
    inside = np.isin(traded.time, bars.time)
    if not inside.any():
        raise no_overlap("trades", bars)
    if count := int(traded.columns["trade_count"][~inside].sum()):
        notes.append(f"Left out {counted(count, 'trade')} outside the bars.")
    traded = traded.take(inside)
    if quiet := len(bars) - len(traded):
        notes.append(f"Kept the given prices in {counted(quiet, 'bar')} with no trade.")
    at = np.searchsorted(bars.time, traded.time)
    both = {}
    for name, values in traded.columns.items():
        # An open equal to the close fills just as a bar with no open does.
        absent = bars.close if name in PRICES else np.full(len(bars), np.nan)
        both[name] = bars.columns.get(name, absent).copy()
        both[name][at] = values
    for name, extreme in (("high", np.maximum), ("low", np.minimum)):
        if name not in bars.columns:
            both[name] = extreme(both[name], both["open"])
    return bars.updated(both)


def _good_trades(table: Table, counter: FaultCounter) -> Rows:
    rows = table.rows
    if "price" not in rows.columns:
        raise table.raw.lacks(
            "no trades",
            "Trades need a price and no close: pass "
            f"{flag('columns', {'price': 'HEADER'})}.",
        )
    columns = {"price": (price := rows.columns["price"])}
    # An exchange may send several fills of one order as one row.
    fills = rows.columns.get("fills")
    columns["fills"] = (
        np.broadcast_to(1.0, len(rows)) if fills is None else np.fmax(fills, 1)
    )
    faults = {"a missing or non-positive price": ~((price > 0) & (price < np.inf))}
    if sizes := rows.present(("size", "volume")):
        columns["size"] = sizes[0]
        columns["side"] = rows.columns.get("side", np.full(len(rows), np.nan))
        faults["a missing or negative size"] = ~((sizes[0] >= 0) & (sizes[0] < np.inf))
    ignored = table.ignored
    if has_quotes(rows.columns):
        ignored = ignored | np.isnan(price)  # These rows only change the quotes.
    refuse_run_below_zero(rows.time, (price < 0) & ~ignored, table.raw.name)
    return counter.kept(Rows(rows.time, columns), table, faults, ignored)


def _opens(time: np.ndarray, given: Rows | None, interval_ns: int) -> np.ndarray:
    if given is None:
        return bar_opens(time, interval_ns)
    opens = given.time[np.maximum(np.searchsorted(given.time, time, "right") - 1, 0)]
    # Trades outside the bars get stamps beside theirs, and still end a `trade_gap`.
    return np.asarray(opens - (time < opens) + (time >= opens + interval_ns))


def _summands(
    trades: Rows, mids: Rows | None, interval_ns: int
) -> dict[str, np.ndarray]:
    price = trades.columns["price"]
    terms = {"trade_count": np.ascontiguousarray(trades.columns["fills"])}
    if "size" in trades.columns:
        size, side = trades.columns["size"], trades.columns["side"]
        sideless = np.isnan(side)
        terms["volume"], terms["value"] = size, size * price
        terms["buy_volume"] = size * np.where(sideless, 0.5, side)
        terms["sideless"] = sideless.astype(np.float64)
        terms |= order_counts(trades)
    if mids is not None:
        mid = prevailing_mid(mids, trades.time, interval_ns)
        quoted = ~np.isnan(mid)
        terms["spreads"] = np.where(quoted, 2 * np.abs(price - mid) / mid, 0.0)
        terms["quoted"] = quoted.astype(np.float64)
    return terms


def _averaged(sums: Rows, notes: list[str]) -> Rows:
    bars = dict(sums.columns)
    if count := int(np.sum(bars.pop("sideless", 0))):
        notes.append(f"Counted {counted(count, 'trade')} with no side half as buys.")
    # The gaps before a bar's trades add up to the time since the trade before them.
    spans = np.diff(bars.pop("last_time"), prepend=bars.pop("first_time")[0]) / 1e9
    with np.errstate(invalid="ignore"):
        bars["trade_gap"] = spans / (bars["trade_count"] - (np.arange(len(sums)) == 0))
        if "quoted" in bars:
            bars["effective_spread"] = bars.pop("spreads") / bars.pop("quoted")
    return Rows(sums.time, bars)
