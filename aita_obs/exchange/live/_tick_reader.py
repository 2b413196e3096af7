"""Reading a recording's events one stretch of time after another, while it grows."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from aita_obs.exchange._time import MILLISECOND_NS
from aita_obs.exchange.recording import CATCH_UP_MS
from aita_obs.market.stored import parts_of, read_part
from aita_obs.market.ticks import BUY, SELL, TRADE, Events


class TickReader:
    """Opens only the files that hold what is asked for.

    Attributes
    ----------
    until : int
        The millisecond up to which events have been handed out.
    """

    def __init__(self, recording: Path, *, only_new: bool = False) -> None:
        self.until = 0
        self._readers: dict[Path, Callable[[pa.Table], Events]] = {
            recording / "updates": Events.from_arrow,
            recording / "trades": _trade_events,
        }
        # How many of each table's files are done with. The newest may yet grow.
        self._done = {
            table: max(len(parts_of(table)) - 1, 0) if only_new else 0
            for table in self._readers
        }

    def read(self, until: int) -> Events:
        """Return the next events, in order. No more may be saved before `until`."""
        start_ns, end_ns = self.until * MILLISECOND_NS, until * MILLISECOND_NS
        self.until, found = until, []
        for table, to_events in self._readers.items():
            paths = parts_of(table)
            for place in range(self._done[table], len(paths)):
                events = to_events(read_part(paths[place])[0])
                time = events.time
                found.append(events.take((time >= start_ns) & (time < end_ns)))
                is_done = place == self._done[table] < len(paths) - 1
                self._done[table] += is_done and bool((time < end_ns).all())
                # Trades that were caught up may lie in a later file than newer ones.
                if len(time) and time.min() > end_ns + CATCH_UP_MS * MILLISECOND_NS:
                    break
        return Events.joined(found).in_order()


def _trade_events(trades: pa.Table) -> Events:
    if "arrival" not in trades.column_names:
        return Events.of([])
    trades = trades.filter(trades["arrival"].is_valid())
    side = trades["side"].to_numpy()
    return Events.from_columns(
        trades["arrival"].cast(pa.int64()).to_numpy(),
        TRADE,
        np.select([side == "buy", side == "sell"], [BUY, SELL]),
        trades["price"].to_numpy(),
        trades["size"].to_numpy(),
    )
