"""A run's anomalies and trades, as tables whose rows open a close-up of their bars."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import counted
from aita_obs.reporting.document import (
    Block,
    Chart,
    CloseUp,
    Formats,
    Paragraph,
    Table,
    show,
)
from aita_obs.research.backtesting._data import BacktestData
from aita_obs.research.backtesting._tables import money

MOST_ANOMALIES = 200
# Past this many, a page lists only the best and the worst, so many of each.
MOST_TRADES, _AT_EACH_END = 1500, 150
_PRICE = ",.10g"


def anomaly_blocks(
    run: BacktestData, chart: Chart, most: int = MOST_ANOMALIES
) -> list[Block]:
    """Return the count of each kind of anomaly, and the strongest with reasons."""
    found = run.anomalies
    if found.empty:
        return [Paragraph("No bar was flagged.")]
    strongest = found.nlargest(most, "normalised")
    trades = run.trades.set_axis(_signal_times(run))
    trades = trades[~trades.index.duplicated()].reindex(strongest["time"])
    times = strongest["time"].dt.tz_convert(run.zone)
    close_ups = []
    for time, reason, trade in zip(
        times, strongest["reason"], trades.itertuples(), strict=True
    ):
        traded = pd.notna(trade.side)
        then = _story(run, trade) if traded else "It opened no trade."
        caption = f"{_flagged(run, time, reason)} {then}"
        close_ups.append(CloseUp(chart, time, time, caption))
    rows = pd.DataFrame(
        {
            "Normalised score": strongest["normalised"].to_numpy(),
            "Its trade, gross bps": trades["return_bps"].to_numpy(),
            "Why": strongest["reason"].to_numpy(),
        },
        pd.Index(times, name=f"Time, {run.zone}"),
    )
    table = Table(rows, {"Its trade, gross bps": "+,.2f"}, close_ups=close_ups)
    return [Paragraph(_anomaly_count(run, found, most)), table]


def _anomaly_count(run: BacktestData, found: pd.DataFrame, most: int) -> str:
    kinds = ", ".join(f"{n:,} {x}" for x, n in found["kind"].value_counts().items())
    text = (
        f"{counted(len(found), 'bar')} flagged. By the feature most out of line: "
        f"{kinds or 'none'}."
    )
    if len(found) > most:
        text += f" These {most:,} scored highest; anomalies.csv lists them all."
    if run.instruments[0].feature_source is None:
        text += " The reasons say what was odd about the bar, not what the model saw."
    return f"{text} Choose a row to see its bars."


def trade_blocks(run: BacktestData, chart: Chart) -> list[Block]:
    """Return the trades, oldest first, each with the reason for its signal."""
    trades = run.trades.assign(signal_time=_signal_times(run))
    if trades.empty:
        return [Paragraph("There were no trades.")]
    text = f"{counted(len(trades), 'trade')}, at prices before costs."
    if len(trades) > MOST_TRADES:
        ranked = trades["return_bps"].sort_values().index
        trades = trades.loc[ranked[:_AT_EACH_END].union(ranked[-_AT_EACH_END:])]
        text += (
            f" These are the best {_AT_EACH_END} and the worst {_AT_EACH_END}, which "
            "are not typical; trades.csv lists them all."
        )
    reasons = run.anomalies.set_index("time")["reason"].reindex(trades["signal_time"])
    close_ups = []
    for trade, reason in zip(trades.itertuples(), reasons, strict=True):
        caption = _story(run, trade)
        if pd.notna(trade.signal_time):
            caption = f"{_flagged(run, trade.signal_time, reason)} {caption}"
        close_ups.append(CloseUp(chart, trade.entry_time, trade.exit_time, caption))
    formats: Formats = {
        "Entry price": _PRICE,
        "Exit price": _PRICE,
        "Gross, bps": "+,.2f",
        "Net profit": partial(money, run),
    }
    table = Table(_trade_rows(run, trades), formats, close_ups=close_ups)
    return [Paragraph(f"{text} Choose a row to see its bars."), table]


def _trade_rows(run: BacktestData, trades: pd.DataFrame) -> pd.DataFrame:
    entries = trades["entry_time"].dt.tz_convert(run.zone).rename(f"Entry, {run.zone}")
    columns = {
        "Side": np.where(trades["side"] > 0, "long", "short"),
        "Entry price": trades["entry_price"],
        f"Exit, {run.zone}": trades["exit_time"].dt.tz_convert(run.zone),
        "Exit price": trades["exit_price"],
        "Gross, bps": trades["return_bps"],
        "Net profit": trades["net_profit"],
        "Closed by": trades["exit_reason"],
    }
    return pd.DataFrame(columns).set_index(entries)


def _signal_times(run: BacktestData) -> pd.DatetimeIndex:
    """Return the bar of the last signal that came in time for each trade's entry."""
    settings, signals = run.settings, run.curves["signal"]
    # The paper's rule enters on the signal's own bar, and its formula a bar before.
    lags = {"paper": 0, "paper-printed": -1}
    lag = lags.get(settings.protocol, 1 + settings.delay_bars)
    raised = np.flatnonzero(signals)
    latest = signals.index.searchsorted(run.trades["entry_time"]) - lag
    before = np.searchsorted(raised, latest, side="right")
    return signals.index[raised].insert(0, pd.NaT)[before]


def _flagged(run: BacktestData, time: pd.Timestamp, reason: Any) -> str:
    why = f": {reason}" if isinstance(reason, str) and reason else ""
    return f"Flagged at {show(time.tz_convert(run.zone))}{why}."


def _story(run: BacktestData, trade: Any) -> str:
    """Tell one trade in a sentence."""
    opened, closed = ("Bought", "sold") if trade.side > 0 else ("Sold", "bought back")
    entered, left = (
        f"at {show(price, _PRICE)} ({show(time.tz_convert(run.zone))})"
        for price, time in (
            (trade.entry_price, trade.entry_time),
            (trade.exit_price, trade.exit_time),
        )
    )
    return (
        f"{opened} {show(abs(trade.units), ',.4g')} {entered} and {closed} {left}: "
        f"{show(trade.return_bps, '+,.2f')} bps before costs, and a net profit of "
        f"{money(run, trade.net_profit)}."
    )
