"""Order-book snapshots: their checks, and the one that each bar holds."""

import numpy as np

from aita_obs.core import InputError
from aita_obs.market._columns import ALIASES, is_book_column
from aita_obs.market._interval import counted
from aita_obs.market._rows import Rows, bar_opens, drop_faulty, runs
from aita_obs.market._stamps import show_stamp
from aita_obs.market._understand import Understood, has_quotes, list_headers

_FRESH_INTERVALS = 2
_SAME_MARKET = np.log(1.1)


def good_snapshots(table: Understood, notes: list[str]) -> Rows:
    """Return a table's stamped snapshots. Invalid ones stay, to hide older ones."""
    if not has_quotes(table.rows):
        raise InputError(
            f"Found no book in {table.raw.name}, among {list_headers(table.raw)}. "
            "Head its columns bid and ask, or bid_price_1, bid_size_1 and so on."
        )
    rows = drop_faulty(
        table.rows, table.raw, "snapshot", {}, notes, ignored=table.ignored
    )
    return checked_book(rows, notes)


def checked_book(rows: Rows, notes: list[str], *, count_blank: bool = True) -> Rows:
    """Derive quotes, depth and imbalance from levels, and blank invalid books.

    Without `count_blank`, rows that are blank already are not reported again.
    """
    if not has_quotes(rows):
        return rows
    rows = rows.updated(_side(rows, "bid") | _side(rows, "ask"))
    depths = rows.present(("bid_depth", "ask_depth"))
    if len(depths) == 2 and "imbalance" not in rows.columns:
        with np.errstate(invalid="ignore", divide="ignore"):
            imbalance = (depths[0] - depths[1]) / (depths[0] + depths[1])
        rows = rows.updated({"imbalance": imbalance})
    bid, ask = rows.columns["bid"], rows.columns["ask"]
    invalid = ~((bid > 0) & (bid <= ask) & (ask < np.inf))
    if not invalid.any():
        return rows
    counts = invalid if count_blank else invalid & ~(np.isnan(bid) & np.isnan(ask))
    if count := np.count_nonzero(counts):
        crossed = np.count_nonzero((bid > ask) & (ask > 0))
        notes.append(
            f"Did not use {counted(count, 'invalid book')}: {crossed:,} crossed and "
            f"{count - crossed:,} with an empty side."
        )
    return rows.updated(
        {
            name: np.where(invalid, np.nan, values)
            for name, values in rows.columns.items()
            if is_book_column(name) and not np.isnan(values[invalid]).all()
        }
    )


def mid_bars(book: Rows, interval_ns: int, notes: list[str]) -> Rows:
    """Return a bar of mid prices for each interval that has a valid snapshot."""
    mid = _mid(book)
    valid = ~np.isnan(mid)
    if not valid.any():
        raise InputError(
            "Every snapshot of the book is crossed or has an empty side. "
            "Check that the bid and ask columns are not swapped."
        )
    notes.append("Prices are the book's mid, so bars have no open.")
    mid, opens = mid[valid], bar_opens(book.time[valid], interval_ns)
    first, last = runs(opens)
    high, low = np.maximum.reduceat(mid, first), np.minimum.reduceat(mid, first)
    return Rows(opens[first], {"high": high, "low": low, "close": mid[last]})


def with_book(bars: Rows, book: Rows, interval_ns: int, notes: list[str]) -> Rows:
    """Give each bar the last snapshot taken before it closed, if that is fresh."""
    closes = bars.time + interval_ns
    # A bar is over once the next one opens, whatever the interval says.
    closes[:-1] = np.minimum(closes[:-1], bars.time[1:])
    latest, fresh = _latest(book, closes, interval_ns, inclusive=False)
    if not fresh.any():
        raise no_overlap("book", book, bars)
    if count := np.count_nonzero(~fresh):
        notes.append(
            f"Left the book missing in {counted(count, 'bar')} with no snapshot in "
            "the two intervals before the close."
        )
    apart = np.abs(np.log(_mid(book)[latest] / bars.columns["close"]))[fresh]
    if np.count_nonzero(apart > _SAME_MARKET) > apart.size / 2:
        notes.append(
            "The book's mid is over 10% from the close in most bars, so it may be "
            "another instrument's."
        )
    kept = {name: v for name, v in bars.columns.items() if not is_book_column(name)}
    joined = {
        name: np.where(fresh, values[latest], np.nan)
        for name, values in book.columns.items()
        if is_book_column(name) or not (name in ALIASES or name in kept)
    }
    return Rows(bars.time, kept | joined)


def prevailing_mid(book: Rows, time: np.ndarray, interval_ns: int) -> np.ndarray:
    """Return the mid at each time; NaN where the book is invalid or stale."""
    latest, fresh = _latest(book, time, interval_ns, inclusive=True)
    return np.where(fresh, _mid(book)[latest], np.nan)


def no_overlap(what: str, rows: Rows, bars: Rows) -> InputError:
    spans = [
        f"{show_stamp(r.time[0])} to {show_stamp(r.time[-1])}" for r in (rows, bars)
    ]
    return InputError(
        f"The {what} ({spans[0]}) and the bars ({spans[1]}) have no time in common. "
        "Pass files of the same period, stamped in the same timezone."
    )


def _mid(book: Rows) -> np.ndarray:
    return np.asarray((book.columns["bid"] + book.columns["ask"]) / 2)


def _latest(
    book: Rows, time: np.ndarray, interval_ns: int, *, inclusive: bool
) -> tuple[np.ndarray, np.ndarray]:
    latest = np.searchsorted(book.time, time, side="right" if inclusive else "left") - 1
    age = time - book.time[latest]
    return latest, (latest >= 0) & (age <= _FRESH_INTERVALS * interval_ns)


def _side(rows: Rows, side: str) -> dict[str, np.ndarray]:
    """Return one side's best quote, its levels that have size, and its depth."""
    top = f"{side}_price_1"
    best = rows.present((side, top))[0]
    known = {top: best, **rows.columns}
    names: list[tuple[str, str]] = []
    while True:
        pair = f"{side}_price_{len(names) + 1}", f"{side}_size_{len(names) + 1}"
        if not known.keys() >= set(pair):
            break
        names.append(pair)
    if not names:
        return {side: best}
    prices, sizes = [known[p] for p, _ in names], [known[s] for _, s in names]
    real = np.array([(p > 0) & (s > 0) for p, s in zip(prices, sizes, strict=True)])
    holed = np.flatnonzero(~real.all(axis=0))
    if holed.size:
        empty_top = (sizes[0] <= 0) | np.isnan(best)
        prices, sizes = (_closed_up(v, real[:, holed], holed) for v in (prices, sizes))
        best = np.where(empty_top | (side not in rows.columns), prices[0], best)
    found = {side: best}
    for (price_name, size_name), price, size in zip(names, prices, sizes, strict=True):
        found |= {price_name: price, size_name: size}
    if f"{side}_depth" not in known:
        depth = np.nansum(sizes, axis=0)
        found[f"{side}_depth"] = np.where(depth > 0, depth, np.nan)
    return found


def _closed_up(
    levels: list[np.ndarray], real: np.ndarray, holed: np.ndarray
) -> list[np.ndarray]:
    """Move the real levels of the `holed` rows to the top, and leave NaN below."""
    before = np.array([level[holed] for level in levels])
    order = np.argsort(~real, axis=0, kind="stable")
    after = np.take_along_axis(np.where(real, before, np.nan), order, axis=0)
    if np.array_equal(before, after, equal_nan=True):
        return levels
    closed = np.array(levels)
    closed[:, holed] = after
    return list(closed)
