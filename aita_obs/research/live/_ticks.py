"""The ticks of a live run: replayed as bars close, and kept for its result."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.engine import Instrument, MarketArrays
from aita_obs.engine.ticks._market import at_opens, close_before
from aita_obs.engine.ticks._recorder import FillRecorder
from aita_obs.engine.ticks._tables import NEVER
from aita_obs.market.ticks import Chunk, Events, Ticks, load_ticks, stored

# Small parts are joined once they hold this many events.
_EVENTS_A_CHUNK = 200_000


class LiveTicks:
    """Gives the account the tables of its newest steps."""

    def __init__(self, rules: np.ndarray) -> None:
        self._recorder = FillRecorder(rules)
        self._first: Ticks | None = None
        self._chunks: list[Chunk] = []
        self._small: list[Chunk] = []
        self._small_rows = 0

    def add(self, given: Any) -> None:
        """Take ticks that follow the earlier ones. A quiet spell may have none."""
        if isinstance(given, Events):
            given = given.to_arrow().to_pandas()
        if isinstance(given, pd.DataFrame) and given.empty:
            return
        ticks = load_ticks(given)
        if self._first is None:
            self._first = replace(ticks, parts=())
        self._recorder.add_ticks(ticks)
        for part in ticks.parts:
            self._small.append(part)
            self._small_rows += part.rows
            if self._small_rows >= _EVENTS_A_CHUNK:
                self._chunks += self._joined()
                self._small, self._small_rows = [], 0

    def all(self) -> Ticks | None:
        if self._first is None:
            return None
        return replace(self._first, parts=self._chunks + self._joined())

    def under(
        self, market: MarketArrays, instrument: Instrument, known: int, before: int
    ) -> MarketArrays:
        """Replay the steps after the `known` first. `before` steps came earlier."""
        interval, time = market.interval_ns, market.time
        if self._recorder.latency_ns >= interval:
            raise InputError(
                "A live run needs latency_ms shorter than a bar, since it fills each "
                "order in the bar after its signal. Use delay_bars for whole bars."
            )
        if known < len(time):
            closed = time[known - 1] + interval if known else close_before(instrument)
            self._recorder.add_steps(
                time[known:], closed, interval, market.open[known:, 0]
            )
        tables = self._recorder.tables(before, time[0] if known == 2 else -NEVER)
        return at_opens(market)._replace(ticks=tables)

    def _joined(self) -> list[Chunk]:
        if len(self._small) < 2:
            return self._small
        events = Events.joined([part.events() for part in self._small]).in_order()
        return stored([events], sum(chunk.rows for chunk in self._chunks))
