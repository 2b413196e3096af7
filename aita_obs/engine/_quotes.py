"""The spread and the book that an order meets at each bar's open and close."""

import numpy as np

from aita_obs.market import Bars

_TOP_OF_BOOK = ["bid", "ask", "bid_size_1", "ask_size_1", "bid_price_1", "ask_price_1"]


def half_spreads(bars: Bars, first: int) -> np.ndarray | None:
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


def book_levels(bars: Bars, first: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the snapshot that holds at each open and close, and the snapshots.

    The first array has the shape (n_bars, 2), and is -1 before the first snapshot. The
    second is `MarketArrays.book`. The result is None if the data has no levels.
    """
    quoted, row = _last_valid(bars, first, _TOP_OF_BOOK)
    if not len(quoted):
        return None
    depth = max(len(bars.levels(side, "size")) for side in ("bid", "ask"))
    book = np.zeros((2, depth, 2, len(quoted)))
    best = {side: bars.columns[side][quoted] for side in ("bid", "ask")}
    mid = (best["bid"] + best["ask"]) / 2
    for levels, side in zip(book, best, strict=True):
        prices, sizes = bars.levels(side, "price"), bars.levels(side, "size")
        for level, price, size in zip(levels, prices, sizes, strict=False):
            level[0], level[1] = np.abs(price[quoted] - best[side]) / mid, size[quoted]
            level[:, np.isnan(level[0] + level[1])] = 0
    return row, book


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
