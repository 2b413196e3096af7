"""The checks that bars must pass, whether they are loaded or arrive live."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from aita_obs.core import counted
from aita_obs.market._bars import PRICES
from aita_obs.market._interval import BARS_TO_JUDGE_BY
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._rows import Rows, check_size, in_order
from aita_obs.market.loading._faults import FaultCounter, one_per_stamp
from aita_obs.market.loading._timeframes import (
    FileStamps,
    refuse_mixed_files,
    refuse_mixed_rows,
)
from aita_obs.market.loading._unpaid import UnpaidFunding
from aita_obs.market.reading import Table, key

# A close that is a mid price can lie a little outside the range of the trades.
_LEEWAY = 10e-4
_NO_PRICE = (-999, -9999, -99999)
_UNPRICED = "a missing or non-positive price"


def good_bars(
    tables: Iterable[Table], notes: list[str]
) -> tuple[Rows, BarMetadata | None]:
    """Return the good bars in order, and what is known about them already."""
    counter, unpaid, parts = FaultCounter("bar"), UnpaidFunding(), []
    files: dict[object, FileStamps] = {}
    earlier, decimals, priceless = None, 0, 0
    for table in tables:
        rows, raw = with_close(table.rows, notes), table.raw
        known = BarMetadata.of(raw.frame)
        earlier, decimals = earlier or known, max(decimals, raw.decimals)
        faults, ignored = bar_faults(rows), table.ignored
        if faults[_UNPRICED].any():
            holes = _holes(rows) & ~ignored
            priceless, ignored = priceless + int(holes.sum()), ignored | holes
        parts.append(counter.kept(rows, table, faults, ignored))
        if len(parts[-1]) < len(rows):
            faulty = reduce(np.logical_or, faults.values())
            unpaid.add(rows, faulty & ~table.ignored, faulty=True)
        if not (raw.file and raw.file.metadata):  # A stored folder has one interval.
            stated = known.interval_ns if known else None
            stamps = FileStamps(raw.name, parts[-1].time, stated)
            files.setdefault(raw.file or len(parts), stamps)
        total = 0 if table.symbols else raw.total
        check_size(max(total, sum(map(len, parts))), len(rows.columns))
    if priceless:
        notes.append(f"Dropped {counted(priceless, 'row')} with no prices or volume.")
    counter.report(notes)
    refuse_mixed_files(list(files.values()))
    bars = in_order([part for part in parts if len(part)], notes)
    refuse_mixed_rows(bars)
    bars = unpaid.paid_by(one_per_stamp(bars, notes))
    bars = _with_spread_in_points(bars, decimals, notes)
    if "tick_volume" in bars.columns:
        bars = _with_tick_volume(bars, notes)
    return without_impossible_totals(bars, notes), earlier


def with_close(rows: Rows, notes: list[str]) -> Rows:
    """Read the price of bars as their close, if they have no other."""
    if "close" in rows.columns or "price" not in rows.columns:
        return rows
    notes.append("Read price as close.")
    return rows.renamed("price", "close")


def bar_faults(rows: Rows) -> dict[str, np.ndarray]:
    """Map each way in which a bar can be bad in itself to the bars that are.

    A bar that reaches below zero is not among them. It may be real, and is refused.
    """
    prices = rows.present(PRICES)
    unpriced = np.zeros(len(rows), dtype=bool)
    for values in prices:
        # The extremes clear nearly every column, and are far quicker to find.
        if not 0 < values.min(initial=1) <= values.max(initial=1) < np.inf:
            unpriced |= ~((values > 0) & (values < np.inf))
    faults = {_UNPRICED: unpriced}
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
    if not unpriced.any():
        return faults
    odd = np.array([values[unpriced] for values in prices])
    lowest = odd.min(axis=0) if low is None else low[unpriced]
    negative = unpriced.copy()
    stated = np.isfinite(odd) & ~np.isin(odd, _NO_PRICE)
    negative[unpriced] = (lowest < 0) & stated.all(axis=0)
    return {name: mask & ~negative for name, mask in faults.items()}


def _holes(rows: Rows) -> np.ndarray:
    """Mark rows with no prices and no volume, as holidays and halts are often saved."""
    blank = ~np.any(np.abs(rows.present(PRICES)) > 0, axis=0)
    return np.asarray(blank & ~(rows.columns.get("volume", np.zeros(len(rows))) > 0))


def without_padding(bars: Rows, notes: list[str]) -> Rows:
    """Drop bars of zero volume that only repeat the previous close."""
    padding = padding_of(bars)
    if count := np.count_nonzero(padding):
        notes.append(f"Dropped {counted(count, 'flat bar')} of zero volume as padding.")
    return UnpaidFunding().without(bars, padding)


def padding_of(bars: Rows, close_before: float = np.nan) -> np.ndarray:
    """Mark the padding among bars that follow one which closed at `close_before`."""
    close = bars.close
    idle = np.asarray(bars.columns.get("volume", close) == 0)
    if "message_count" in bars.columns and "bid" in bars.columns:
        # Such bars were made from a feed of book updates, which was not idle.
        idle = idle & ~(bars.columns["message_count"] >= 0)
    if not idle.any():
        return idle
    previous = np.append(close_before, close[:-1])
    repeats = [price == previous for price in bars.present(PRICES)]
    return np.asarray(reduce(np.logical_and, repeats, idle))


def _with_tick_volume(bars: Rows, notes: list[str]) -> Rows:
    """Take MetaTrader's count of price changes as volume, where it has no other."""
    if not bars.columns.get("volume", np.zeros(1))[:BARS_TO_JUDGE_BY].any():
        notes.append("Read the tick volume as volume, since there is no other.")
        bars = bars.renamed("tick_volume", "volume")
    return bars


def _with_spread_in_points(bars: Rows, decimals: int, notes: list[str]) -> Rows:
    """Turn MetaTrader's spread into a fraction. A point is a price's last decimal."""
    names = [name for name in bars.columns if key(name) == "spread"]
    if not names or "effective_spread" in bars.columns:
        return bars
    if "tick_volume" not in bars.columns and names[0].upper() != "<SPREAD>":
        return bars
    prices = np.concatenate([p[:BARS_TO_JUDGE_BY] for p in bars.present(PRICES)])
    exact = (n for n in range(9) if np.allclose(prices.round(n), prices, 1e-12, 0))
    # A text may write more decimals than its prices ever use.
    digits = max(next(exact, 8), decimals)
    notes.append(
        f"Read {names[0]} as effective_spread, in points of {10.0**-digits:.{digits}f}."
    )
    spread = bars.columns[names[0]] * 10.0**-digits / bars.close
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
