"""A run's anomalies and trades, as tables whose rows open a close-up of their bars."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from aita_obs.core import counted
from aita_obs.reporting.document import Block, CloseUp, Formats, Paragraph, Table
from aita_obs.research.backtesting._data import BacktestData
from aita_obs.research.backtesting._instrument_charts import InstrumentCharts
from aita_obs.research.backtesting._stories import BY_SIGNAL, PRICE_FORMAT, Stories
from aita_obs.research.backtesting._tables import money

MOST_ANOMALIES = 200
# Past this many, a page lists only the best and the worst, so many of each.
MOST_TRADES, _AT_EACH_END = 1500, 150
_CHOOSE = "Choose a row to see its bars."
_ITS_TRADE = "Its trade, gross bps"

_Charts = Mapping[str, InstrumentCharts]


def anomaly_blocks(
    run: BacktestData, charts: _Charts, most: int = MOST_ANOMALIES
) -> list[Block]:
    """Return the count of each kind of anomaly, and the strongest with reasons."""
    found = _anomalies(run)
    if found.empty:
        return [Paragraph("No bar was flagged.")]
    strongest, stories = found.nlargest(most, "normalised"), Stories(run)
    sequels, gains = zip(*stories.sequels(strongest.index), strict=True)
    close_ups = []
    for ((name, time), reason), then in zip(
        strongest["reason"].items(), sequels, strict=True
    ):
        caption = f"{stories.flag(name, time, reason)} {then}"
        close_ups.append(CloseUp(charts[name].close_up, time, time, caption))
    rows = pd.DataFrame(
        {
            "Normalised score": strongest["normalised"],
            _ITS_TRADE: gains,
            "Why": strongest["reason"],
        }
    )
    if run.follows_weights:
        del rows[_ITS_TRADE]
    rows = _by_time(run, rows.reset_index(), "time", "Time")
    table = Table(rows, {_ITS_TRADE: "+,.2f"}, close_ups=close_ups)
    return [Paragraph(_anomaly_count(run, found, most)), table]


def _anomalies(run: BacktestData) -> pd.DataFrame:
    """Return the anomalies, indexed by instrument and time."""
    found = run.anomalies
    if not run.is_universe:
        found["instrument"] = run.instruments[0].name
    return found.set_index(["instrument", "time"])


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
    return f"{text} {_CHOOSE}"


def trade_blocks(run: BacktestData, charts: _Charts) -> list[Block]:
    """Return the trades, oldest first, each with the reason for its signal."""
    stories = Stories(run)
    trades = stories.trades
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
    trades = trades.sort_values("entry_time", kind="stable")
    signals = pd.MultiIndex.from_frame(trades[BY_SIGNAL])
    reasons = _anomalies(run)["reason"].reindex(signals)
    close_ups = []
    for trade, reason in zip(trades.itertuples(), reasons, strict=True):
        caption, chart = stories.trade(trade), charts[trade.instrument].close_up
        if pd.notna(trade.signal_time):
            flag = stories.flag(trade.instrument, trade.signal_time, reason)
            caption = f"{flag} {caption}"
        close_ups.append(CloseUp(chart, trade.entry_time, trade.exit_time, caption))
    formats: Formats = {
        "Entry price": PRICE_FORMAT,
        "Exit price": PRICE_FORMAT,
        "Gross, bps": "+,.2f",
        "Net profit": partial(money, run),
    }
    table = Table(_trade_rows(run, trades), formats, close_ups=close_ups)
    return [Paragraph(f"{text} {_CHOOSE}"), table]


def _trade_rows(run: BacktestData, trades: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "instrument": trades["instrument"],
        "entry_time": trades["entry_time"],
        "Side": np.where(trades["side"] > 0, "long", "short"),
        "Gross, bps": trades["return_bps"],
        "Net profit": trades["net_profit"],
        "Entry price": trades["entry_price"],
        "Exit price": trades["exit_price"],
        f"Exit, {run.zone}": trades["exit_time"].dt.tz_convert(run.zone),
        "Closed by": trades["exit_reason"],
    }
    return _by_time(run, pd.DataFrame(columns), "entry_time", "Entry")


def _by_time(
    run: BacktestData, rows: pd.DataFrame, time: str, label: str
) -> pd.DataFrame:
    """Index rows by their local time, and name the instrument only in a universe."""
    local = rows.pop(time).dt.tz_convert(run.zone).rename(f"{label}, {run.zone}")
    if not run.is_universe:
        del rows["instrument"]
    return rows.set_index(local).rename(columns={"instrument": "Instrument"})
