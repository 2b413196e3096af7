"""The order flow of a live run's bars, from the recording as it grows."""

import numpy as np
import pandas as pd

from aita_obs.exchange._store import Store
from aita_obs.exchange._time import MILLISECOND_NS, as_milliseconds
from aita_obs.exchange.live._tick_reader import TickReader
from aita_obs.market import ORDER_FLOW
from aita_obs.market.stored import wholly_covered
from aita_obs.market.ticks import BarBuilder

FLOW_COLUMNS = (*ORDER_FLOW, "micro_price")


class OrderFlow:
    """Feeds the builder that `load` uses for ticks, and keeps its bars until asked."""

    def __init__(self, store: Store, interval_ms: int) -> None:
        self._store, self._interval_ms = store, interval_ms
        self._builder = BarBuilder(interval_ms * MILLISECOND_NS)
        # The stream that starts now begins with a snapshot, so nothing older is needed.
        self._reader = TickReader(store.folder, only_new=True)
        self._since = self._reader.until = store["updates"].until
        self._bars: list[pd.DataFrame] = []

    @property
    def until(self) -> int:
        return self._reader.until

    def advance(self, until: int) -> None:
        """Take in the recording up to a time before which no more will be saved."""
        if until <= self.until:
            return
        rows = self._builder.advance(self._reader.read(until), until * MILLISECOND_NS)
        if len(rows):
            columns = {name: rows.columns[name] for name in FLOW_COLUMNS}
            self._bars.append(pd.DataFrame(columns, rows.index()))

    def of(self, index: pd.Index) -> pd.DataFrame:
        """Return these bars' order flow, with NaN unless all of it was recorded."""
        flow = pd.DataFrame(np.nan, index, list(FLOW_COLUMNS))
        if not len(opens := as_milliseconds(index)):
            return flow
        covered = self._store["updates"].covered
        whole = wholly_covered(opens, self._interval_ms, covered) & (
            opens >= self._since
        )
        if whole.any():
            self.advance(int(opens[whole][-1]) + self._interval_ms)
            flow.loc[whole, list(ORDER_FLOW)] = 0.0
        for built in self._bars:
            known = index[whole].intersection(built.index)
            flow.loc[known] = built.loc[known]
        self._bars = [built for built in self._bars if built.index[-1] > index[-1]]
        return flow
