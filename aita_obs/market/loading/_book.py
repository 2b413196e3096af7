"""Order-book snapshots: their checks, and the one that each bar holds."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from aita_obs.core import InputError, counted
from aita_obs.market._bars import has_quotes, is_book_column
from aita_obs.market._rows import Rows, bar_opens, in_order, runs
from aita_obs.market._wording import flag, show_stamp
from aita_obs.market.loading._aggregation import (
    RunningMerge,
    as_bars,
    merged,
    refuse_run_below_zero,
)
from aita_obs.market.loading._faults import FaultCounter
from aita_obs.market.reading import ALIASES, Table

MAX_SNAPSHOTS_WITH_TRADES = 100_000_000
FRESH_INTERVALS = 2
_SAME_MARKET = np.log(1.1)


class Book(NamedTuple):
    """What bars need of a book, however many snapshots it has.

    Attributes
    ----------
    closing : Rows
        The last snapshot before each close. Invalid ones stay, to hide older ones.
    mids : Rows
        With trades, the mid of every snapshot.
    bars : Rows
        With neither bars nor trades, a bar of mids for each interval with a valid one.
    """

    closing: Rows
    mids: Rows | None
    bars: Rows | None


def read_book(
    tables: Iterable[Table],
    given: Rows | None,
    traded: bool,
    interval_ns: int,
    notes: list[str],
) -> Book:
    """Check snapshots a batch at a time, for `given` bars or for bars yet to make."""
    closes = None if given is None else _closes(given, interval_ns)

    def last_of_each_bar(rows: Rows) -> Rows:
        rows = in_order([rows], notes)
        if closes is None:
            return rows.take(runs(bar_opens(rows.time, interval_ns))[1])
        return rows.take(runs(np.searchsorted(closes, rows.time, "right"))[1])

    closing, bars = RunningMerge(last_of_each_bar, notes), RunningMerge(merged, notes)
    counter, mids, invalid = FaultCounter("snapshot"), [], np.zeros(2, dtype=np.int64)
    for table in tables:
        if not has_quotes(table.rows.columns):
            raise table.raw.lacks(
                "no book",
                "Head its columns bid_price_1, bid_size_1 and so on, or pass "
                f"{flag('columns', {'bid': 'HEADER', 'ask': 'HEADER'})}.",
            )
        rows = counter.kept(table.rows, table, {}, table.ignored)
        bid, ask = (rows.present((s, f"{s}_price_1"))[0] for s in ("bid", "ask"))
        refuse_run_below_zero(rows.time, (bid < ask) & (ask < 0), table.raw.name)
        rows, counts = _checked(rows)
        invalid += counts
        closing.add(rows)
        mid = Rows(rows.time, {"mid": _mid(rows)})
        if traded:
            mids.append(mid)
            _check_count(sum(map(len, mids)))
        elif given is None:
            mid = mid.without(np.isnan(mid.columns["mid"]))
            opens = bar_opens(mid.time, interval_ns)
            bars.add(as_bars(opens, mid.time, mid.columns["mid"]))
    counter.report(notes)
    notes += _invalid_note(*invalid)
    last, priced = closing.result(), bars.result()
    assert last is not None
    if traded or given is not None:
        return Book(last, in_order(mids, notes) if traded else None, None)
    if priced is None:
        raise InputError(
            "Every snapshot of the book is crossed or has an empty side. "
            "Check that the bid and ask columns are not swapped."
        )
    notes.append("Prices are the book's mid, so bars have no open.")
    prices = {name: priced.columns[name] for name in ("high", "low", "close")}
    return Book(last, None, Rows(priced.time, prices))


def checked_book(rows: Rows, notes: list[str], *, count_blank: bool = True) -> Rows:
    """Derive quotes, depth and imbalance from levels, and blank invalid books.

    Without `count_blank`, rows that are blank already are not reported again.
    """
    if not has_quotes(rows.columns):
        return rows
    rows, counts = _checked(rows, count_blank)
    notes += _invalid_note(*counts)
    return rows


def with_book(bars: Rows, book: Rows, interval_ns: int, notes: list[str]) -> Rows:
    """Give each bar the last snapshot taken before it closed, if that is fresh."""
    closes = _closes(bars, interval_ns)
    latest, fresh = _latest(book, closes, interval_ns, inclusive=False)
    if not fresh.any():
        raise no_overlap("book", bars)
    if count := np.count_nonzero(~fresh):
        notes.append(
            f"Left the book missing in {counted(count, 'bar')} with no snapshot in "
            "the two intervals before the close."
        )
    apart = np.abs(np.log(_mid(book)[latest] / bars.close))[fresh]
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


def prevailing_mid(mids: Rows, time: np.ndarray, interval_ns: int) -> np.ndarray:
    """Return the mid at each time; NaN where the book is invalid or stale."""
    latest, fresh = _latest(mids, time, interval_ns, inclusive=True)
    return np.where(fresh, mids.columns["mid"][latest], np.nan)


def no_overlap(what: str, bars: Rows) -> InputError:
    return InputError(
        f"The {what} and the bars ({show_stamp(bars.time[0])} to "
        f"{show_stamp(bars.time[-1])}) have no time in common. Pass files of the same "
        "period, and check --timezone; `aita-obs inspect FILE` shows each one's range."
    )


def _closes(bars: Rows, interval_ns: int) -> np.ndarray:
    closes = bars.time + interval_ns
    # A bar is over once the next one opens, whatever the interval says.
    closes[:-1] = np.minimum(closes[:-1], bars.time[1:])
    return np.asarray(closes)


def _check_count(snapshots: int) -> None:
    if snapshots > MAX_SNAPSHOTS_WITH_TRADES:
        raise InputError(
            f"Beside trades, the limit is {MAX_SNAPSHOTS_WITH_TRADES:,} snapshots of "
            "the book. Pass a shorter period."
        )


def _checked(rows: Rows, count_blank: bool = True) -> tuple[Rows, tuple[int, int]]:
    """Return the completed books, and how many are crossed or have an empty side."""
    rows = rows.updated(_side_of(rows, "bid") | _side_of(rows, "ask"))
    depths = rows.present(("bid_depth", "ask_depth"))
    if len(depths) == 2 and "imbalance" not in rows.columns:
        with np.errstate(invalid="ignore", divide="ignore"):
            imbalance = (depths[0] - depths[1]) / (depths[0] + depths[1])
        rows = rows.updated({"imbalance": imbalance})
    bid, ask = rows.columns["bid"], rows.columns["ask"]
    invalid = ~((bid > 0) & (bid <= ask) & (ask < np.inf))
    if not invalid.any():
        return rows, (0, 0)
    counts = invalid if count_blank else invalid & ~(np.isnan(bid) & np.isnan(ask))
    crossed = int(np.count_nonzero((bid > ask) & (ask > 0)))
    blanked = {
        name: np.where(invalid, np.nan, values)
        for name, values in rows.columns.items()
        if is_book_column(name) and not np.isnan(values[invalid]).all()
    }
    return rows.updated(blanked), (crossed, int(np.count_nonzero(counts)) - crossed)


def _invalid_note(crossed: int, empty: int) -> list[str]:
    note = (
        f"Did not use {counted(crossed + empty, 'invalid book')}: {crossed:,} crossed "
        f"and {empty:,} with an empty side."
    )
    return [note] if crossed or empty else []


def _mid(book: Rows) -> np.ndarray:
    return np.asarray((book.columns["bid"] + book.columns["ask"]) / 2)


def _latest(
    book: Rows, time: np.ndarray, interval_ns: int, *, inclusive: bool
) -> tuple[np.ndarray, np.ndarray]:
    latest = np.searchsorted(book.time, time, side="right" if inclusive else "left") - 1
    age = time - book.time[latest]
    return latest, (latest >= 0) & (age <= FRESH_INTERVALS * interval_ns)


def _side_of(rows: Rows, side: str) -> dict[str, np.ndarray]:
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
    real = [(p > 0) & (s > 0) for p, s in zip(prices, sizes, strict=True)]
    if (holed := np.flatnonzero(~reduce(np.logical_and, real))).size:
        kept = np.array([level[holed] for level in real])
        empty_top = (sizes[0] <= 0) | np.isnan(best)
        prices, sizes = (_closed_up(v, kept, holed) for v in (prices, sizes))
        best = np.where(empty_top | (side not in rows.columns), prices[0], best)
    found = {side: best}
    for (price_name, size_name), price, size in zip(names, prices, sizes, strict=True):
        found |= {price_name: price, size_name: size}
    if f"{side}_depth" not in known:
        # Level by level, so that one row alone adds up to the same last bit as many.
        depth = sum(np.fmax(size, 0.0) for size in sizes)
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
