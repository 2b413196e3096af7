"""The checks that bars must pass, and longer bars from shorter ones."""

from functools import reduce

import numpy as np

from aita_obs.core import InputError
from aita_obs.market._columns import PRICES, TOTALS, TRADE_MEANS
from aita_obs.market._interval import counted, show_interval
from aita_obs.market._rows import Rows, bar_opens, drop_faulty, runs
from aita_obs.market._understand import Understood

# A close that is a mid price can lie a little outside the range of the trades.
_LEEWAY = 10e-4


def good_bars(table: Understood, notes: list[str]) -> Rows:
    """Return a table's bars without the bad ones."""
    rows = table.rows
    if "close" not in rows.columns:
        notes.append("Read price as close.")
        renamed = {"close" if n == "price" else n: v for n, v in rows.columns.items()}
        rows = Rows(rows.time, renamed)
    prices, faults = rows.present(PRICES), bar_faults(rows)
    ignored = table.ignored
    if len(prices) > 1 and np.isnan(rows.columns["close"]).any():
        # `DataFrame.resample` writes a gap as a row with no prices and no volume.
        hollow = np.isnan(prices).all(axis=0) & ~ignored
        hollow &= ~(rows.columns.get("volume", np.zeros(len(rows))) > 0)
        if count := np.count_nonzero(hollow):
            notes.append(f"Dropped {counted(count, 'row')} with no prices or volume.")
        ignored = ignored | hollow
    rows = drop_faulty(rows, table.raw, "bar", faults, notes, ignored=ignored)
    return without_impossible_totals(rows, notes)


def bar_faults(rows: Rows) -> dict[str, np.ndarray]:
    """Map each way in which a bar can be bad to the bars that are."""
    prices = rows.present(PRICES)
    priced = reduce(np.logical_and, [(p > 0) & (p < np.inf) for p in prices])
    faults = {"a missing or non-positive price": ~priced}
    high, low = rows.columns.get("high"), rows.columns.get("low")
    if high is not None and low is not None:
        faults["its high below its low"] = high < low
    ends = rows.present(("open", "close"))
    if high is not None:
        above = reduce(np.maximum, ends) > high * (1 + _LEEWAY)
        faults["its open or close above its high"] = above
    if low is not None:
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
    if not idle.any():
        return idle
    if len(extremes := bars.present(("high", "low"))) == 2:
        return np.asarray(idle & (extremes[0] == extremes[1]))
    before = bars.columns.get("open", np.append(np.nan, close[:-1]))
    return np.asarray(idle & (close == before))


def resampled(bars: Rows, from_ns: int, to_ns: int, notes: list[str]) -> Rows:
    """Merge bars into longer ones. Columns with no rule take their last value."""
    lengths = show_interval(from_ns), show_interval(to_ns)
    if to_ns % from_ns:
        raise InputError(
            f"Bars of {lengths[0]} cannot be made into bars of {lengths[1]}. "
            f"Pass an interval that is a multiple of {lengths[0]}."
        )
    notes.append(f"Merged bars of {lengths[0]} into bars of {lengths[1]}.")
    # Hourly bars that open at half past must not straddle the new bars' closes. Going
    # by its middle keeps a daily bar in its own week when the clocks change.
    opens = bar_opens(bars.time + from_ns // 2, to_ns, int(bars.time[0] % from_ns))
    first, last = runs(opens)
    weights = bars.columns.get("trade_count", np.ones(len(bars)))
    merged = {}
    for name, values in bars.columns.items():
        if name in ("high", "low"):
            extreme = np.maximum if name == "high" else np.minimum
            merged[name] = extreme.reduceat(values, first)
        elif name in TOTALS:
            merged[name] = np.add.reduceat(values, first)
        elif name in TRADE_MEANS:
            merged[name] = mean_of_runs(values, first, weights)
        else:
            merged[name] = values[first if name == "open" else last]
    return Rows(opens[first], merged)


def mean_of_runs(
    values: np.ndarray, first: np.ndarray, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """Average the known values of each run; NaN where it has none."""
    weighted = values * weights
    known = ~np.isnan(weighted)
    totals = np.add.reduceat(np.where(known, weighted, 0.0), first)
    with np.errstate(invalid="ignore"):
        return np.asarray(
            totals / np.add.reduceat(np.where(known, weights, 0.0), first)
        )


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
