"""Anomalies and trades, each told in a sentence or two."""

from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import counted
from aita_obs.reporting.document import compact, show
from aita_obs.research.backtesting._data import BacktestData
from aita_obs.research.backtesting._tables import money

PRICE_FORMAT = ",.10g"
BY_SIGNAL = ["instrument", "signal_time"]
_MOST_FILLS_TOLD = 6


class Stories:
    """Tells of a run's events. `trades` is its trade list with each `signal_time`."""

    def __init__(self, run: BacktestData) -> None:
        self._run, self._zone = run, run.zone
        self._is_pair = bool(run.instruments[0].window.legs)
        self._resized = run.follows_weights
        self._fill_steps = np.ascontiguousarray(run.fill_records["step"])
        self.trades = run.trades.assign(signal_time=_signal_times(run))

    def flag(self, instrument: str, time: pd.Timestamp, reason: Any) -> str:
        subject = f"{instrument} was flagged" if self._run.is_universe else "Flagged"
        why = f": {reason}" if isinstance(reason, str) and reason else ""
        return f"{subject} at {self._time(time)}{why}."

    def sequels(self, flags: pd.MultiIndex) -> list[tuple[str, float]]:
        """Say what came of each flag, given by its instrument and its time.

        With each sentence comes the gross return of the trade that it opened, or NaN.
        """
        signals = pd.MultiIndex.from_frame(self.trades[BY_SIGNAL])
        opened = self.trades.index.to_series(index=signals)[~signals.duplicated()]
        opened = opened.reindex(flags, fill_value=-1).to_numpy()
        rows = np.where(opened < 0, self._open_at(flags), opened)
        told = {
            t.Index: t for t in self.trades[self.trades.index.isin(rows)].itertuples()
        }
        return [
            (self.trade(told[row]), told[row].return_bps)
            if own >= 0
            else (self._no_trade(told.get(row)), np.nan)
            for own, row in zip(opened, rows, strict=True)
        ]

    def _open_at(self, flags: pd.MultiIndex) -> np.ndarray:
        """Return the row of the trade that was open at each flag, or -1."""
        names, times = (flags.get_level_values(level) for level in (0, 1))
        rows = np.full(len(flags), -1)
        for name, own in self.trades.groupby("instrument"):
            # An instrument's trades never overlap, so only the next to end can be open.
            ending = (
                own["exit_time"].searchsorted(times, "right").clip(max=len(own) - 1)
            )
            entry, exit = (
                own[end].array[ending] for end in ("entry_time", "exit_time")
            )
            is_open = (names == name) & (entry <= times) & (times < exit)
            rows[is_open] = own.index[ending[is_open]]
        return rows

    def _no_trade(self, open_trade: Any) -> str:
        settings = self._run.settings
        if self._resized:
            bars = counted(settings.veto_bars, "bar")
            return f"The veto wants no position for {bars}."
        if open_trade is not None:
            return f"It opened no trade, as this one was open. {self.trade(open_trade)}"
        if settings.entry == "limit":
            return "No limit order was filled on it."
        return "It opened no trade."

    def trade(self, trade: Any) -> str:
        """Tell a row of `trades`, as `itertuples` gives it."""
        opened, closed = (
            ("Bought", "sold") if trade.side > 0 else ("Sold", "bought back")
        )
        what = "the ratio" if self._is_pair else compact(abs(trade.units), 4)
        if self._run.is_universe:
            what += f" of {trade.instrument}"
        at = "at an average of" if self._resized else "at"
        entered, left = (
            f"{at} {show(price, PRICE_FORMAT)} ({self._time(time)})"
            for price, time in (
                (trade.entry_price, trade.entry_time),
                (trade.exit_price, trade.exit_time),
            )
        )
        # A pair's stake is split between its legs, so it gains less than its ratio.
        unit = "bps of both legs' stake" if self._is_pair else "bps"
        text = (
            f"{opened} {what} {entered} and {closed} {left}: "
            f"{show(trade.return_bps, '+,.2f')} {unit} before costs, and a net "
            f"profit of {money(self._run, trade.net_profit)}."
        )
        if self._is_pair or self._resized or self._run.settings.uses_limits:
            text += f" Fills: {self._fills(trade.Index)}."
        return text

    def _fills(self, row: int) -> str:
        run = self._run
        trade = run.trade_records[row]
        entry, exit = trade["entry_step"], trade["exit_step"]
        first, last = np.searchsorted(self._fill_steps, [entry, exit + 1])
        fills = run.fill_records[first:last]
        if not self._is_pair:
            fills = fills[fills["instrument"] == trade["instrument"]]
        # A trade shares its first bar with the exit of the one before it, and its last
        # with the entry of the next. A fill that leaves no position is an exit.
        legs = 2 if self._is_pair else 1
        exits = np.flatnonzero(fills["position"] == 0)
        opening = np.flatnonzero(fills["position"] * trade["side"] > 0)
        start = opening[0] if len(opening) else 0
        ends = exits[exits > start]
        fills = fills[start : ends[legs - 1] + 1 if len(ends) >= legs else None]
        told = [self._fill(each) for each in fills[:_MOST_FILLS_TOLD]]
        if more := len(fills) - len(told):
            told.append(f"and {more:,} more in fills.csv")
        return "; ".join(told)

    def _fill(self, fill: np.void) -> str:
        verb = "bought" if fill["side"] > 0 else "sold"
        name = self._run.traded_names[fill["instrument"]]
        what = compact(fill["units"], 4) + f" of {name}" * self._is_pair
        role = "maker" if fill["maker"] else "taker"
        return f"{verb} {what} at {show(fill['price'], PRICE_FORMAT)} as {role}"

    def _time(self, time: pd.Timestamp) -> str:
        return show(time.tz_convert(self._zone))


def _signal_times(run: BacktestData) -> pd.Series:
    """Return the bar of the last signal that came in time for each trade's entry."""
    settings, trades = run.settings, run.trades
    # The paper's rule enters on the signal's own bar, and its formula a bar before.
    lags = {"paper": 0, "paper-printed": -1}
    lag = lags.get(settings.protocol, 1 + settings.delay_bars)
    times = trades["entry_time"].where(np.zeros(len(trades), bool))
    for instrument in run.instruments:
        if not instrument.follows_weights:
            signals = instrument.curves["signal"]
            own, raised = (
                trades["instrument"] == instrument.name,
                np.flatnonzero(signals),
            )
            bars = signals.index.searchsorted(trades["entry_time"][own], "right") - 1
            before = np.searchsorted(raised, bars - lag, side="right")
            times[own] = signals.index[raised].insert(0, pd.NaT)[before]
    return times
