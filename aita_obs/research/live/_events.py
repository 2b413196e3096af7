"""What happened on each bar, as plain records."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from math import isnan
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from aita_obs.core import BPS
from aita_obs.engine import REASONS, MarketArrays
from aita_obs.market import utc_index
from aita_obs.signals import Flags

Event: TypeAlias = dict[str, Any]
"""`event` names the kind and `time` the bar's open; the rest depends on the kind."""


def timestamps(time: np.ndarray) -> list[pd.Timestamp]:
    # An index is slow to make, and then four times as fast.
    if len(time) < 20:
        return [pd.Timestamp(stamp, tz=UTC) for stamp in time.tolist()]
    return list(utc_index(time))


def fill_events(
    fills: np.ndarray, trades: np.ndarray, market: MarketArrays, first_step: int
) -> Iterator[tuple[int, int, float, Event]]:
    """Yield each fill's step, its instrument, the signed units left, and its event.

    `fills` are the run's last, and `trades` all of its trades. The two legs of a pair
    make one event, in units and prices of its ratio.
    """
    if market.is_pair:
        fills = _as_ratio(fills, market, first_step)
    ends_trade = (fills["position"] == 0) & (fills["reason"] >= 0)
    ended = iter(trades[len(trades) - np.count_nonzero(ends_trade) :])
    columns = ["step", "instrument", "side", "units", "price", "position"]
    for row, ends in zip(fills[columns].tolist(), ends_trade.tolist(), strict=True):
        step, instrument, side, units, price, position = row
        if ends:
            event = _exit(next(ended))
        else:
            kind = "entry" if position == side * units else "resize"
            event = {"event": kind, "side": side, "price": price, "units": units}
        yield step, instrument, position, event


def bar_events(
    times: Sequence[pd.Timestamp], close: np.ndarray, flags: Flags, signals: np.ndarray
) -> Iterator[list[Event]]:
    """Yield each bar's anomaly, signal and mark. The mark still lacks the account."""
    columns = (
        close,
        flags.scores,
        flags.level,
        flags.flagged,
        signals.astype(np.int64),
    )
    rows = zip(times, *(column.tolist() for column in columns), strict=True)
    for time, price, score, level, flagged, side in rows:
        if isnan(level):
            score = level = None
        judged, events = {"score": score, "threshold": level}, list[Event]()
        if flagged:
            events.append({"event": "anomaly", "time": time, **judged})
        if side:
            events.append({"event": "signal", "time": time, "side": side})
        yield [*events, {"event": "mark", "time": time, "close": price, **judged}]


def _exit(trade: np.void) -> Event:
    return {
        "event": "exit",
        "side": int(trade["side"]),
        "price": float(trade["exit_price"]),
        "units": float(trade["units"]),
        "entry_price": float(trade["entry_price"]),
        "return_bps": float(trade["return"] / BPS),
        "costs_paid": float(trade["costs"]),
        "net_profit": float(trade["net_profit"]),
        "reason": REASONS[trade["reason"]],
    }


def _as_ratio(fills: np.ndarray, market: MarketArrays, first_step: int) -> np.ndarray:
    first, second = (fills[fills["instrument"] == leg] for leg in (0, 1))
    ratio = market.ratio[first["step"] - first_step, first["moment"]]
    for name in ("units", "position"):
        stake = abs(first[name]) * first["price"] + abs(second[name]) * second["price"]
        first[name] = np.sign(first[name]) * stake / ratio
    first["price"] = ratio
    return np.asarray(first)
