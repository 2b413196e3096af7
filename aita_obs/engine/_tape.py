"""What the engine needs to know about a market."""

from typing import NamedTuple

import numpy as np

from aita_obs.market import DAY_NS, Bars


class Tape(NamedTuple):
    """Prices and liquidity of the bars being traded, as the kernels take them.

    Quotes are indexed by moment: moment `t` is the open of bar `t`, and moment `t + 1`
    its close. Each holds the last valid snapshot before it.

    Attributes
    ----------
    fill : array of shape (n_bars,)
        Where an order fills: the open or, with `late`, the close.
    late : int
        1 where the data has no opens, else 0.
    close : array of shape (n_bars,)
    days : array of shape (n_bars,)
        Each bar's open, in days since the first.
    bar_days : float
        The length of a bar.
    breaks : int array of shape (n_bars,)
        How many breaks came before each bar.
    half_spread : array of shape (n_bars + 1,)
        As a fraction of the mid; 0 before the first quote.
    book_row : int array of shape (n_bars + 1,)
        The snapshot in `book` that holds at each moment; -1 before the first.
    book : array of shape (2, n_levels, 2, n_snapshots)
        For the bids, then the asks: each level's distance from the best quote, as a
        fraction of the mid, and its size, which is 0 for a level that is missing.
    high, low : arrays of shape (n_bars,), or empty where the data lacks either
    session_last : int array of shape (n_bars,), or empty where no session ends
        The last bar of each bar's session; `n_bars` if the data ends first.
    """

    fill: np.ndarray
    late: int
    close: np.ndarray
    days: np.ndarray
    bar_days: float
    breaks: np.ndarray
    half_spread: np.ndarray
    book_row: np.ndarray
    book: np.ndarray
    high: np.ndarray
    low: np.ndarray
    session_last: np.ndarray

    @classmethod
    def of(cls, bars: Bars, first: int = 0) -> "Tape":
        """Take the bars from position `first`, and the last quotes before them."""
        traded = bars[first:]
        # Copies are writable, and kernels compile again for arrays that are not.
        close = np.array(traded.close)
        has_opens = "open" in bars.columns
        fill = np.array(traded.columns["open"]) if has_opens else close
        return cls(
            fill,
            int(not has_opens),
            close,
            (traded.time - traded.time[0]) / DAY_NS,
            bars.about.interval_ns / DAY_NS,
            np.cumsum(traded.after_break, dtype=np.int64),
            _half_spread(bars, first),
            *_book(bars, first),
            *_range(traded, fill),
            _session_last(traded.session_end),
        )


def _range(bars: Bars, fill: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if "high" not in bars.columns or "low" not in bars.columns:
        return np.empty(0), np.empty(0)
    # An open or a close may lie a little outside its bar's range.
    return (
        np.maximum(bars.columns["high"], np.maximum(fill, bars.close)),
        np.minimum(bars.columns["low"], np.minimum(fill, bars.close)),
    )


def _session_last(session_end: np.ndarray) -> np.ndarray:
    if not len(ends := np.flatnonzero(session_end)):
        return ends
    session = np.cumsum(session_end) - session_end
    return np.asarray(np.append(ends, len(session_end))[session])


def _last_valid(
    bars: Bars, first: int, needed: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bars whose snapshots are ever used, and each moment's among them."""
    if not all(name in bars.columns for name in needed):
        return np.empty(0, np.int64), np.full(len(bars) - first + 1, -1)
    oldest, reach = first, 1
    while True:
        oldest, reach = max(0, oldest - reach), reach * 8
        valid = ~np.isnan(sum(bars.columns[name][oldest:] for name in needed))
        if oldest == 0 or valid[: first - oldest].any():
            break
    row = np.concatenate([[0], np.cumsum(valid)]) - 1
    return oldest + np.flatnonzero(valid), row[first - oldest :]


def _half_spread(bars: Bars, first: int) -> np.ndarray:
    quoted, row = _last_valid(bars, first, ["bid", "ask"])
    if not len(quoted):
        return np.zeros(len(row))
    bid, ask = bars.columns["bid"][quoted], bars.columns["ask"][quoted]
    return np.where(row >= 0, ((ask - bid) / (ask + bid))[row], 0.0)


def _book(bars: Bars, first: int) -> tuple[np.ndarray, np.ndarray]:
    needed = ["bid", "ask", "bid_size_1", "ask_size_1", "bid_price_1", "ask_price_1"]
    quoted, row = _last_valid(bars, first, needed)
    depth = max(len(bars.levels(side, "size")) for side in ("bid", "ask"))
    # A level's values lie together, as in the bars: most orders meet only the first.
    book = np.zeros((2, depth, 2, len(quoted)))
    if len(quoted):
        # A slice takes no copy, and most books have no gap.
        gapless = quoted[-1] - quoted[0] < len(quoted)
        used = slice(quoted[0], quoted[-1] + 1) if gapless else quoted
        best = {side: bars.columns[side][used] for side in ("bid", "ask")}
        mid = (best["bid"] + best["ask"]) / 2
        for levels, side in zip(book, best, strict=True):
            prices, sizes = bars.levels(side, "price"), bars.levels(side, "size")
            for level, price, size in zip(levels, prices, sizes, strict=False):
                level[0], level[1] = np.abs(price[used] - best[side]) / mid, size[used]
                level[:, np.isnan(level[0] + level[1])] = 0
    return row, book
