"""What happened on each bar, as plain records."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from math import isnan
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from aita_obs.engine import BPS, REASONS
from aita_obs.market import Bars
from aita_obs.research.live._account import Statement
from aita_obs.signals import Flags

Event: TypeAlias = dict[str, Any]
"""`event` names the kind and `time` the bar's open; the rest depends on the kind."""


@contextmanager
def _uncollected() -> Iterator[None]:
    """Pause the collector, which would search a long list of events again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_uncollected()
def events_of(
    bars: Bars, flags: Flags, signals: np.ndarray, statement: Statement
) -> list[Event]:
    """List what the last of `bars` caused: each one's fills, anomaly, signal, mark."""
    events: list[Event] = []
    count = len(signals)
    first, fills = len(bars) - count, _fills(statement)
    due, fill = next(fills, (count, {}))
    position, units = 0, 0.0
    # An exit that is reported late belongs to the bar before the first.
    times = _timestamps(bars.time[max(first - 1, 0) :])
    columns = (bars.close[first:], flags.scores, flags.level, flags.flagged, signals)
    rows = zip(*(c.tolist() for c in (*columns, statement.equity)), strict=True)
    for bar, (close, score, level, flagged, side, equity) in enumerate(rows):
        while due <= bar:
            held = fill["event"] == "entry"
            position, units = (fill["side"], fill["units"]) if held else (0, 0.0)
            if due >= 0 or not held:
                events.append(
                    {"event": fill["event"], "time": times[due - count]} | fill
                )
            due, fill = next(fills, (count, {}))
        time = times[bar - count]
        if isnan(level):
            score = level = None
        if flagged:
            events.append(
                {"event": "anomaly", "time": time, "score": score, "threshold": level}
            )
        if side:
            events.append({"event": "signal", "time": time, "side": side})
        events.append(
            {
                "event": "mark",
                "time": time,
                "close": close,
                "score": score,
                "threshold": level,
                "position": position,
                "units": units,
                "equity": equity,
            }
        )
    return events


def _timestamps(time: np.ndarray) -> list[pd.Timestamp]:
    # An index is slow to make, and then four times as fast.
    if len(time) < 20:
        return [pd.Timestamp(stamp, tz=UTC) for stamp in time.tolist()]
    return list(pd.DatetimeIndex(time.view("M8[ns]"), tz=UTC))


def _fills(statement: Statement) -> Iterator[tuple[int, Event]]:
    """Yield each entry and exit in order, with its bar."""
    for trade, booking in zip(statement.trades, statement.bookings, strict=True):
        side, units = int(trade["side"]), float(booking["units"])
        entry, leave = float(trade["entry_price"]), float(trade["exit_price"])
        yield (
            int(trade["entry_bar"]),
            {"event": "entry", "side": side, "price": entry, "units": units},
        )
        yield (
            int(trade["exit_bar"]),
            {
                "event": "exit",
                "side": side,
                "price": leave,
                "units": units,
                "entry_price": entry,
                "return_bps": side * (leave / entry - 1) / BPS,
                "costs_paid": float(booking["costs"]),
                "net_profit": float(booking["net_profit"]),
                "reason": REASONS[trade["reason"]],
            },
        )
