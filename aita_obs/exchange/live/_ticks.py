"""The book and the trades of a live run: recorded, then joined to its candles."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.exchange._candles import Candles
from aita_obs.exchange._folders import market_store
from aita_obs.exchange._time import MILLISECOND_NS, MINUTE, as_milliseconds, as_times
from aita_obs.exchange.live._journal import append_new
from aita_obs.exchange.live._order_flow import FLOW_COLUMNS, OrderFlow
from aita_obs.exchange.live._run import RECORDING
from aita_obs.exchange.recording import EventLoop, Recorder
from aita_obs.market import (
    BAR_COLUMNS,
    FRESH_INTERVALS,
    BarMetadata,
    StreamValidator,
    level_names,
    load,
    show_interval,
)
from aita_obs.market.stored import BOOKKEEPING, wholly_covered


class RecordedTicks:
    """Gives each candle what `load` would give it from the finished recording."""

    def __init__(self, recorder: Recorder, interval_ms: int) -> None:
        self._recorder, self._store = recorder, recorder.store
        self._interval_ms = interval_ms
        self._interval = show_interval(interval_ms * MILLISECOND_NS)
        self._metadata = BarMetadata(
            interval_ns=interval_ms * MILLISECOND_NS, from_exchange=True
        )
        self._names = [*BAR_COLUMNS, *level_names(recorder.depth)]
        self._flow = OrderFlow(self._store, interval_ms)

    def poll(self) -> int:
        """Record what is due, and return the milliseconds until more is."""
        wait_ms = self._recorder.poll()
        # Otherwise all the updates of a long bar would be in memory at once.
        if (until := self._recorder.saved_until) > self._flow.until + MINUTE:
            self._flow.advance(until)
        return wait_ms

    def close(self) -> None:
        self._recorder.close()

    def complete_until(self) -> int:
        """Return the time before which no more will be recorded."""
        self._recorder.save()
        return self._recorder.saved_until

    def joined(self, candles: pd.DataFrame, columns: list[str] | None) -> pd.DataFrame:
        """Record candles, and return them with every column that ticks can fill.

        `columns` are those of the run's earlier bars, which may have no order flow.
        """
        if columns is None or set(FLOW_COLUMNS) <= set(columns):
            candles = candles.join(self._flow.of(candles.index))
        append_new(self._store["bars"], candles)
        names = list(dict.fromkeys([*self._names, *candles]))
        bars = candles.reindex(columns=names)
        # Bad candles pass as they are, for the trader to count.
        own = self._metadata.attach(candles.copy(deep=False))
        good = candles.loc[StreamValidator(self._interval).take(own).index()]
        covered = self._store["trades"].covered
        whole = wholly_covered(as_milliseconds(good.index), self._interval_ms, covered)
        # A bar whose trades were recorded only in part keeps its candle.
        for part, with_trades in [(good[whole], True), (good[~whole], False)]:
            if len(part):
                made = self._loaded(part, with_trades)
                bars.loc[part.index] = made.reindex(
                    index=part.index, columns=names
                ).to_numpy()
        return bars

    def _loaded(self, candles: pd.DataFrame, with_trades: bool) -> pd.DataFrame:
        opens, step = as_milliseconds(candles.index), self._interval_ms
        ticks = self._trades(opens) if with_trades else {}
        book = self._read("book", int(opens[0]) - FRESH_INTERVALS * step)
        time = as_milliseconds(book["time"])
        if len(time := time[time < opens[-1] + step]):
            ticks["book"] = book
            # `load` refuses a book that no bar holds, though trades may need it.
            holder = time[0] - (time[0] - opens[0]) % step
            opens = np.union1d(opens, [holder])
        filled = candles.reindex(as_times(opens), method="bfill")
        metadata = StreamValidator(self._interval).metadata(opens * MILLISECOND_NS)
        try:
            return load(metadata.attach(filled), **ticks)
        except InputError as error:
            self._recorder.client.say(f"Using a candle without its ticks. {error}")
            return candles

    def _trades(self, opens: np.ndarray) -> dict[str, pd.DataFrame]:
        covered, first = self._store["trades"].covered, int(opens[0])
        reach = self._interval_ms
        # A bar's first trade is timed from the one before, however long ago that was.
        while True:
            trades = self._read("trades", first - reach)
            time = as_milliseconds(trades["time"])
            if not covered or first - reach <= covered[0][0] or (time < first).any():
                break
            reach *= 8
        inside = time.searchsorted(opens + self._interval_ms) > time.searchsorted(opens)
        return {"trades": trades} if inside.any() else {}

    def _read(self, name: str, since: int) -> pd.DataFrame:
        rows = self._store[name].read(since)
        return rows.drop(columns=list(BOOKKEEPING), errors="ignore")


@contextmanager
def recording(
    folder: Path, candles: Candles, loop: EventLoop, depth: int, every_ms: int
) -> Iterator[RecordedTicks]:
    """Record into a market's folder for the length of a `with` block."""
    client, interval_ms = candles.client, candles.interval_ms
    client.require("fetchOrderBook", "order book")
    metadata = {"depth": depth, "interval_ms": interval_ms}
    with market_store(client, folder / RECORDING, RECORDING, **metadata) as store:
        recorder = Recorder(client, store, loop, depth=depth, every_ms=every_ms)
        try:
            yield RecordedTicks(recorder, interval_ms)
        finally:
            recorder.close()
