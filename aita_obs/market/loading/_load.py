"""Files and DataFrames to the bar table."""

from datetime import timedelta

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose, counted
from aita_obs.market import ticks
from aita_obs.market._bars import column_rank
from aita_obs.market._interval import (
    HOUR_NS,
    MINUTE_NS,
    describe_gaps,
    opens_before,
    own_interval,
    parse_interval,
    show_interval,
    stamped_at_close,
)
from aita_obs.market._merging import building_interval, resampled
from aita_obs.market._rows import Rows
from aita_obs.market.loading._book import checked_book, read_book, with_book
from aita_obs.market.loading._clean import good_bars, without_padding
from aita_obs.market.loading._corrections import Corrections, Splits, Times
from aita_obs.market.loading._feeds import Feeds
from aita_obs.market.loading._funding import FundingSources, with_funding
from aita_obs.market.loading._prices import real_moves_of, sound_prices
from aita_obs.market.loading._provenance import Provenance
from aita_obs.market.loading._timeframes import without_running_bar
from aita_obs.market.loading._trades import repriced, trade_bars
from aita_obs.market.reading import Columns, Hints, Sources
from aita_obs.market.stored import cut_by_outage, wholly_covered


def load(
    *paths: "Sources | ticks.Ticks",
    book: Sources | None = None,
    trades: Sources | None = None,
    interval: str | timedelta | None = None,
    timezone: str | None = None,
    stamps: str = "open",
    columns: Columns | None = None,
    symbol: str | None = None,
    dates: str | None = None,
    funding: FundingSources | None = None,
    adjust: str = "auto",
    splits: Splits | None = None,
    real_moves: Times | None = None,
    bad_bars: Times | None = None,
) -> pd.DataFrame:
    """Read bars, book snapshots and trades into one checked bar table.

    Parameters
    ----------
    *paths : path, DataFrame or Series of prices
        Files, folders or patterns. Their columns tell whether each holds bars, a book
        or trades. Books and trades need not fit in memory. Ticks from `load_ticks`, or
        the files of book updates that it reads, give bars with order flow.
    book, trades : path, DataFrame or a list of them
        Snapshots and trades, to join to the bars or to make bars from.
    interval : str or timedelta
        Length of a bar, such as "5min"; shorter bars are merged. By default the
        commonest step among the first 300 bars, one minute for trades and books, or one
        second for ticks.
    timezone : str
        The market's zone, such as "Europe/Berlin": that of its trading day, and of
        stamps that name none. By default that of the stamps, or else UTC.
    stamps : {"open", "close"}
        Which end of a bar its stamp marks.
    columns : mapping
        The header of each field that is not recognised, as in `{"close": "PX_LAST"}`
        or "close=PX_LAST". A number counts columns from 1.
    symbol : str
        The instrument to keep, where a table holds several.
    dates : {"day-first", "month-first"}
        How to read dates such as 01/02/2024.
    funding : path, table or a list of them
        A perpetual's funding rates, for the column `funding_rate`. By default those
        that `fetch` stored with the bars.
    adjust : {"auto", "always", "never"}
        Whether to apply the splits and dividends that columns list. By default, unless
        the prices allow for them already.
    splits : mapping
        Splits that no column lists, as in `{"2020-08-31": 4}` or "2020-08-31=4": the
        first day on new shares, and their number for each old one.
    real_moves, bad_bars : day, stamp, range such as "2024-03-13/2024-03-15", or a list
        Bars whose doubtful jump really traded (or "all"), and bars to leave out.

    Returns
    -------
    DataFrame
        float64 columns on a sorted, unique UTC index of bar opens. Each row holds only
        what was known at its close. `BarMetadata.of(table).notes` lists what was
        dropped or assumed. Loading the result again changes nothing.
    """
    corrections = Corrections(adjust, splits, real_moves, bad_bars)
    hints = Hints(columns, timezone, symbol, dates)
    feeds = feeds_of(paths, book, trades, interval, hints)
    table = bar_table(feeds, interval, stamps, corrections)
    return with_funding(table, feeds.funding() if funding is None else funding, hints)


def feeds_of(
    paths: object,
    book: object,
    trades: object,
    interval: str | timedelta | None,
    hints: Hints,
) -> Feeds:
    """Sort what was passed by kind. Ticks and book updates become bars first."""
    given = [one for one in (paths, book, trades) if one is not None]
    if not has_ticks(given):
        return Feeds({None: paths, "book": book, "trades": trades}, hints)
    return Feeds({None: ticks.tick_table(given, interval, hints)}, Hints())


def has_ticks(given: object) -> bool:
    """Tell whether there are ticks or book updates among nested sources."""
    if isinstance(given, list | tuple):
        return any(map(has_ticks, given))
    # Every run loads a table of bars, and need not import the readers of ticks for it.
    is_bars = isinstance(given, pd.DataFrame) and "close" in given.columns
    return given is not None and not is_bars and ticks.has_feed(given)


def bar_table(
    feeds: Feeds,
    interval: str | timedelta | None,
    stamps: str,
    corrections: Corrections,
) -> pd.DataFrame:
    """Read the feeds, and join them."""
    wanted = None if interval is None else parse_interval(interval)
    at_close = choose("stamps", stamps, ("open", "close")) == "close"
    notes, known = feeds.notes, feeds.provenance
    interval_ns, traded = wanted or MINUTE_NS, bool(feeds.parts["trades"])
    bars = quotes = None
    if feeds.parts["bars"]:
        bars, interval_ns = _given_bars(feeds, wanted, at_close, corrections)
    elif at_close:
        raise InputError(
            "--stamps close (in Python, stamps='close') is for bars, and there are "
            "none. Leave it out."
        )
    elif not feeds.recorded:
        interval_ns = building_interval(interval_ns, known.zone)
    if feeds.parts["book"]:
        quotes = read_book(feeds.tables("book"), bars, traded, interval_ns, notes)
        bars = bars or quotes.bars
    if traded:
        mids = quotes.mids if quotes else None
        bars = _with_trades(feeds, bars, mids, interval_ns)
    if bars is None:
        raise InputError(
            "There is nothing to load. Pass a file of bars, book= or trades=."
        )
    if not feeds.parts["bars"]:
        _refuse_mixed_markets(bars, interval_ns)
    if quotes:
        bars = with_book(bars, quotes.closing, interval_ns, notes)
    if traded or not feeds.parts["bars"]:
        bars = sound_prices(bars, interval_ns, feeds, corrections, {})
    if wanted and wanted != interval_ns:
        bars, interval_ns = resampled(bars, interval_ns, wanted, [], known.zone), wanted
    notes += describe_gaps(bars.time, interval_ns)
    real_moves = real_moves_of(bars, interval_ns, known, corrections)
    return known.metadata(interval_ns, notes, real_moves).attach(_as_table(bars, known))


def _given_bars(
    feeds: Feeds, wanted: int | None, at_close: bool, corrections: Corrections
) -> tuple[Rows, int]:
    """Return checked bars, and their interval."""
    notes, known = feeds.notes, feeds.provenance
    bars, earlier = good_bars(feeds.tables("bars"), notes)
    own = own_interval(bars.time, earlier, wanted)
    bars = without_running_bar(bars, own, notes)
    if (np.diff(bars.time) <= own // 2).any():
        notes.append(
            f"Took bars to last {show_interval(own)}, though some lie closer together; "
            "pass --interval if that is wrong."
        )
    if at_close or stamped_at_close(bars.time, own):
        bars = Rows(opens_before(bars.time, own), bars.columns)
        notes.append("Moved each stamp from its bar's close to its open.")
    actions = {} if known.adjusted and corrections.adjust == "auto" else known.actions
    bars = without_padding(sound_prices(bars, own, feeds, corrections, actions), notes)
    bars = checked_book(bars, notes, count_blank=earlier is None)
    if wanted is None or wanted == own:
        return bars, own
    return resampled(bars, own, wanted, notes, known.zone), wanted


def _with_trades(
    feeds: Feeds, given: Rows | None, mids: Rows | None, interval_ns: int
) -> Rows:
    notes = feeds.notes
    bars = trade_bars(lambda: feeds.tables("trades"), given, mids, interval_ns, notes)
    covered = feeds.trade_spans()
    if covered and given is not None:
        # A whole candle is better than the trades of a part of its time.
        short = ~wholly_covered(bars.time // 10**6, interval_ns // 10**6, covered)
    else:
        short = cut_by_outage(bars.time, interval_ns, covered)
    if short.any():
        count = counted(short.sum(), "bar")
        notes.append(
            f"Dropped the trades of {count} that an outage or a stop cut short."
        )
    if not short.all():
        bars = bars.without(short)
        return without_padding(repriced(given, bars, notes) if given else bars, notes)
    if given is None:
        raise InputError(
            "Outages cut every bar short. Record for longer, or pass a shorter "
            "--interval."
        )
    return given


def _refuse_mixed_markets(bars: Rows, interval_ns: int) -> None:
    torn = bars.columns["high"] > 1.25 * bars.columns["low"]
    if len(bars) >= 10 and interval_ns <= HOUR_NS and torn.mean() > 0.8:
        raise InputError(
            "Prices move by over 25% within nearly every bar. The likely cause is "
            "several instruments with no column to name them. Pass the files of one."
        )


def _as_table(bars: Rows, known: Provenance) -> pd.DataFrame:
    names = sorted(bars.columns, key=column_rank)
    for raw in (table.raw for table in known.layouts.values()):
        own = {id(values): at for at, values in raw.floats.items()}
        positions = [own.get(id(values), -1) for values in bars.present(names)]
        if -1 not in positions:
            # No value changed, and pandas copies shared ones before it writes to them.
            table = raw.columns(positions).set_axis(bars.index())
            table.columns = pd.Index(names)
            return table
    # One fresh block: the caller's arrays stay theirs, and each column is contiguous.
    block = np.array(bars.present(names), dtype=np.float64)
    return pd.DataFrame(block.T, index=bars.index(), columns=names, copy=False)
