"""The checks that bars must pass, and longer bars from shorter ones."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from aita_obs.core import InputError, counted
from aita_obs.market._about import About
from aita_obs.market._bars import PRICES
from aita_obs.market._interval import BARS_TO_JUDGE_BY
from aita_obs.market._rows import Rows, check_size, in_order
from aita_obs.market.loading._tally import Tally, one_per_stamp
from aita_obs.market.reading import Table, key

# A close that is a mid price can lie a little outside the range of the trades.
_LEEWAY = 10e-4


def good_bars(tables: Iterable[Table], notes: list[str]) -> tuple[Rows, About | None]:
    """Return the good bars in order, and what is known about them already."""
    tally, parts, earlier, hollows = Tally("bar"), [], None, 0
    for table in tables:
        rows, ignored = table.rows, table.ignored
        earlier = earlier or About.of(table.raw.frame)
        if "close" not in rows.columns:
            notes.append("Read price as close.")
            rows = rows.renamed("price", "close")
        if len(prices := rows.present(PRICES)) > 1 and np.isnan(prices[0]).any():
            # `DataFrame.resample` writes a gap as a row with no prices and no volume.
            hollow = np.isnan(prices).all(axis=0) & ~ignored
            hollow &= ~(rows.columns.get("volume", np.zeros(len(rows))) > 0)
            hollows, ignored = hollows + int(hollow.sum()), ignored | hollow
        parts.append(tally.kept(rows, table, bar_faults(rows), ignored))
        known = 0 if table.symbols else table.raw.total
        check_size(max(known, sum(map(len, parts))), len(rows.columns))
    if hollows:
        notes.append(f"Dropped {counted(hollows, 'row')} with no prices or volume.")
    tally.report(notes)
    bars = one_per_stamp(in_order([p for p in parts if len(p)], notes), notes)
    bars = _with_spread_in_points(bars, notes)
    if "tick_volume" in bars.columns:
        bars = _with_tick_volume(bars, notes)
    return without_impossible_totals(bars, notes), earlier


def bar_faults(rows: Rows) -> dict[str, np.ndarray]:
    """Map each way in which a bar can be bad to the bars that are."""
    prices = rows.present(PRICES)
    priced = reduce(np.logical_and, [(p > 0) & (p < np.inf) for p in prices])
    faults = {"a missing or non-positive price": ~priced}
    high, low = rows.columns.get("high"), rows.columns.get("low")
    if high is not None and low is not None:
        faults["its high below its low"] = high < low
    ends = rows.present(("open", "close"))
    # Hardly a price lies outside at all, so the leeway is seldom worked out.
    if high is not None and any((end > high).any() for end in ends):
        above = reduce(np.maximum, ends) > high * (1 + _LEEWAY)
        faults["its open or close above its high"] = above
    if low is not None and any((end < low).any() for end in ends):
        below = reduce(np.minimum, ends) < low * (1 - _LEEWAY)
        faults["its open or close below its low"] = below
    return faults


def without_padding(bars: Rows, notes: list[str]) -> Rows:
    """Drop flat bars of zero volume, which vendors write where nothing traded."""
    padding = padding_of(bars)
    if padding.all():
        raise InputError(
            "Every bar is flat with zero volume, so all of them are padding. "
            "If the market reports no volume, remove that column."
        )
    if count := np.count_nonzero(padding):
        notes.append(f"Dropped {counted(count, 'flat bar')} of zero volume as padding.")
    return bars.without(padding)


def padding_of(bars: Rows) -> np.ndarray:
    close = bars.columns["close"]
    idle = np.asarray(bars.columns.get("volume", close) == 0)
    if "message_count" in bars.columns and "bid" in bars.columns:
        # Such bars were made from a feed of book updates, which was not idle.
        idle = idle & ~(bars.columns["message_count"] >= 0)
    if not idle.any():
        return idle
    if len(extremes := bars.present(("high", "low"))) == 2:
        return np.asarray(idle & (extremes[0] == extremes[1]))
    before = bars.columns.get("open", np.append(np.nan, close[:-1]))
    return np.asarray(idle & (close == before))


def _with_tick_volume(bars: Rows, notes: list[str]) -> Rows:
    """Take MetaTrader's count of price changes as volume, where it has no other."""
    if not bars.columns.get("volume", np.zeros(1))[:BARS_TO_JUDGE_BY].any():
        notes.append("Read the tick volume as volume, since there is no other.")
        bars = bars.renamed("tick_volume", "volume")
    return bars


def _with_spread_in_points(bars: Rows, notes: list[str]) -> Rows:
    """Turn MetaTrader's spread into a fraction. A point is a price's last decimal."""
    names = [name for name in bars.columns if key(name) == "spread"]
    if not names or "effective_spread" in bars.columns:
        return bars
    if "tick_volume" not in bars.columns and names[0].upper() != "<SPREAD>":
        return bars
    prices = np.concatenate([p[:BARS_TO_JUDGE_BY] for p in bars.present(PRICES)])
    exact = (n for n in range(9) if np.allclose(prices.round(n), prices, 1e-12, 0))
    digits = next(exact, 8)
    notes.append(
        f"Read {names[0]} as effective_spread, in points of {10.0**-digits:.{digits}f}."
    )
    spread = bars.columns[names[0]] * 10.0**-digits / bars.columns["close"]
    return bars.updated({"effective_spread": np.where(spread >= 0, spread, np.nan)})


def without_impossible_totals(bars: Rows, notes: list[str]) -> Rows:
    # `value` is left alone: it is also a common name for a column of the user's own.
    for name in ("volume", "buy_volume", "trade_count"):
        if (values := bars.columns.get(name)) is None:
            continue
        impossible = (values < 0) | (values == np.inf)
        if count := np.count_nonzero(impossible):
            notes.append(
                f"Left {name} missing in {counted(count, 'bar')} where it was negative "
                "or infinite."
            )
            bars = bars.updated({name: np.where(impossible, np.nan, values)})
    return bars
