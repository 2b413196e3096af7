"""What the data says of costs at each step: the spread, the book and funding."""

from collections.abc import Sequence

import numpy as np

from aita_obs.market import FUNDING_RATE, Bars

# Each traded instrument's bars, and the position of the first that is traded.
_Sources = Sequence[tuple[Bars, int]]
_SIDES = ("bid", "ask")
_TOP_OF_BOOK = ["bid", "ask", "bid_size_1", "ask_size_1", "bid_price_1", "ask_price_1"]


def spread_table(
    sources: _Sources, step_of: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Return `MarketArrays.half_spread`."""
    table = np.zeros((0, 0, 2))
    for place, (bars, first) in enumerate(sources):
        if (halves := _half_spreads(bars, first)) is not None:
            table = table if table.size else np.zeros((*shape, 2))
            table[:, place] = _carried(halves, step_of[:, place], shape[0])
    return table


def book_tables(
    sources: _Sources, step_of: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return `MarketArrays.book_row` and `MarketArrays.book`."""
    found = [_last_valid(bars, first, _TOP_OF_BOOK) for bars, first in sources]
    snapshots = sum(len(quoted) for quoted, _ in found)
    if not snapshots:
        return np.zeros((0, 0, 2), np.int32), np.zeros((2, 0, 2, 0))
    depth = max(
        len(bars.levels(side, "size")) for bars, _ in sources for side in _SIDES
    )
    rows, book = np.full((*shape, 2), -1, np.int32), np.zeros((2, depth, 2, snapshots))
    start = 0
    for place, (quoted, row) in enumerate(found):
        if len(quoted):
            row = np.where(row >= 0, row + start, -1)
            rows[:, place] = _carried(row, step_of[:, place], shape[0])
            own = book[..., start : start + len(quoted)]
            _write_levels(sources[place][0], quoted, own)
            start += len(quoted)
    return rows, book


def _carried(values: np.ndarray, steps: np.ndarray, n_steps: int) -> np.ndarray:
    """Spread values at each bar's open and close over the clock, keeping the last."""
    if len(values) == n_steps:
        return values
    if not len(values):
        return np.zeros((n_steps, 2), values.dtype)
    steps = steps[: len(values)]
    latest = np.maximum(np.searchsorted(steps, np.arange(n_steps), "right") - 1, 0)
    spread = values[latest][:, [-1, -1]]
    spread[steps] = values
    return np.ascontiguousarray(spread)


def funding_table(
    sources: _Sources, step_of: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Return `MarketArrays.funding`."""
    funded = any(FUNDING_RATE in bars.columns for bars, _ in sources)
    table = np.zeros(shape if funded else (0, 0))
    for place, (bars, first) in enumerate(sources):
        if FUNDING_RATE in bars.columns:
            rates = bars.columns[FUNDING_RATE][first:]
            table[step_of[: len(rates), place], place] = rates
    return table


def _half_spreads(bars: Bars, first: int) -> np.ndarray | None:
    """Return half the spread, as a fraction of the price, for the bars from `first`.

    The shape is (n_bars, 2): at the open, then at the close. The last valid quotes
    decide. Where there are none yet, `effective_spread` does, and it is the larger of
    the bar's own and the one before, since a fill lies at the border of the two. The
    result is None if the data states no spread.
    """
    quoted, quote_row = _last_valid(bars, first, ["bid", "ask"])
    stated, stated_row = _last_valid(bars, first, ["effective_spread"])
    if not len(quoted) and not len(stated):
        return None
    halves = np.zeros((len(bars) - first, 2))
    if len(stated):
        spread = np.maximum(bars.columns["effective_spread"][stated], 0)
        around = np.where(stated_row >= 0, spread[stated_row], 0.0)
        halves[:] = around.max(axis=1, keepdims=True) / 2
    if len(quoted):
        bid, ask = bars.columns["bid"][quoted], bars.columns["ask"][quoted]
        from_quotes = (ask - bid) / (ask + bid)
        halves = np.where(quote_row >= 0, from_quotes[quote_row], halves)
    return halves


def _write_levels(bars: Bars, quoted: np.ndarray, book: np.ndarray) -> None:
    """Write the snapshots of the `quoted` bars into their part of the book."""
    unbroken = quoted[-1] - quoted[0] + 1 == len(quoted)
    # A slice saves copying every column, and most books have no missing snapshot.
    chosen = slice(quoted[0], quoted[-1] + 1) if unbroken else quoted
    best = {side: bars.columns[side][chosen] for side in _SIDES}
    mid = (best["bid"] + best["ask"]) / 2
    for levels, side in zip(book, _SIDES, strict=True):
        prices, sizes = bars.levels(side, "price"), bars.levels(side, "size")
        for level, price, size in zip(levels, prices, sizes, strict=False):
            level[0], level[1] = np.abs(price[chosen] - best[side]) / mid, size[chosen]
            level[:, np.isnan(level[0] + level[1])] = 0


def _last_valid(
    bars: Bars, first: int, needed: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bars that have the `needed` columns, and the latest of them.

    The latest is a place in the first array, for the open and for the close of each bar
    from `first`. A bar's own values count at its close, but not at its open.
    """
    if not all(name in bars.columns for name in needed):
        return np.empty(0, np.int64), np.empty((0, 2), np.int64)
    # Looking back in growing strides keeps a live update from reading all earlier bars.
    oldest, stride = first, 1
    while True:
        oldest, stride = max(0, oldest - stride), stride * 8
        valid = ~np.isnan(sum(bars.columns[name][oldest:] for name in needed))
        if oldest == 0 or valid[: first - oldest].any():
            break
    latest = (np.concatenate([[0], np.cumsum(valid)]) - 1)[first - oldest :]
    return oldest + np.flatnonzero(valid), np.column_stack([latest[:-1], latest[1:]])
