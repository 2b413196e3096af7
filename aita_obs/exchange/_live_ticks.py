"""The book and the trades of a live run: recorded, then joined to its candles."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.exchange._candles import Candles
from aita_obs.exchange._live_run import append_new, milliseconds
from aita_obs.exchange._recorder import CATCH_UP_MS, Recorder
from aita_obs.exchange._store import Store
from aita_obs.market import Intake, load, show_interval
from aita_obs.market._book import _FRESH_INTERVALS
from aita_obs.market._columns import BAR_COLUMNS
from aita_obs.market.stored import BOOKKEEPING, in_whole_bars

RECORDING = "recording"


class Ticks:
    """Gives each candle what `load` would give it from the finished recording."""

    def __init__(self, recorder: Recorder, interval_ms: int) -> None:
        self._recorder, self._store = recorder, recorder.store
        self._interval_ms = interval_ms
        self._names = [*BAR_COLUMNS] + [
            f"{side}_{measure}_{level + 1}"
            for level in range(recorder.depth)
            for side in ("bid", "ask")
            for measure in ("price", "size")
        ]
        self.poll = recorder.poll

    def complete_until(self) -> int:
        """Return the time before which no more trades will be recorded."""
        client = self._recorder.client
        self._recorder.save()
        if not client.api.has.get("fetchTrades"):
            return client.now()
        return max(self._recorder.trades_until or 0, client.now() - CATCH_UP_MS)

    def joined(self, candles: pd.DataFrame) -> pd.DataFrame:
        """Record candles, and return them with every column that ticks can fill."""
        append_new(self._store["bars"], candles)
        names = self._names
        bars = candles.reindex(columns=names)
        # Bad candles pass as they are, for the trader to count.
        intake = Intake(show_interval(self._interval_ms * 10**6))
        good = intake.take(candles)
        opens = good.time // 10**6
        if len(good) and (ticks := self._book(opens) | self._trades(opens)):
            table = intake.about(good.time).attach(candles.loc[good.index()])
            try:
                made = load(table, **ticks)
            except InputError as error:
                self._recorder.client.say(f"Using candles alone for a bar. {error}")
            else:
                bars.loc[made.index] = made.reindex(columns=names).to_numpy()
        return bars

    def _book(self, opens: np.ndarray) -> dict[str, pd.DataFrame]:
        reach = _FRESH_INTERVALS * self._interval_ms
        book = self._read("book", int(opens[0]) - reach)
        time, closes = milliseconds(book["time"]), opens + self._interval_ms
        fresh = time.searchsorted(closes) > time.searchsorted(closes - reach)
        return {"book": book} if fresh.any() else {}

    def _trades(self, opens: np.ndarray) -> dict[str, pd.DataFrame]:
        covered, first = self._store["trades"].covered, int(opens[0])
        reach = self._interval_ms
        # A bar's first trade is timed from the one before, however long ago that was.
        while True:
            trades = self._read("trades", first - reach)
            trades = in_whole_bars(trades, covered, first, self._interval_ms)
            time = milliseconds(trades["time"])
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
    folder: Path, candles: Candles, depth: int, every_ms: int
) -> Iterator[Ticks]:
    """Record into a run's folder for the length of a `with` block."""
    client, interval_ms = candles.client, candles.interval_ms
    about = {"exchange": client.name, "symbol": client.symbol, "kind": RECORDING}
    with Store(folder / RECORDING, **about, depth=depth, interval_ms=interval_ms) as to:
        recorder = Recorder(client, to, depth=depth, every_ms=every_ms)
        try:
            yield Ticks(recorder, interval_ms)
        finally:
            recorder.save()
