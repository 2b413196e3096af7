"""The charts of one run."""

import numpy as np
import pandas as pd

from aita_obs.reporting.document import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    RED,
    SILVER,
    SKY,
    SLATE,
    Bars,
    Candles,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
)
from aita_obs.research.backtesting._data import BacktestData
from aita_obs.research.backtesting._tables import drawdown_pct

_PRICES = ["open", "high", "low", "close"]


def run_chart(run: BacktestData) -> Chart:
    """Return equity, drawdown, price with every trade, and score with its threshold."""
    return Chart(
        [*account_panels(run), *signal_panels(run)],
        "Gross less net is the costs. Trades stand at their prices before costs. A bar "
        "is flagged when its score is above the threshold.",
    )


def account_panels(run: BacktestData) -> list[Panel]:
    cash = run.settings.cash
    net, gross, held, staked = (
        run.curves[name].tz_convert(run.zone)
        for name in ("equity", "gross_equity", "benchmark", "stake_benchmark")
    )
    equity: list[Mark] = [
        Rule("", cash),
        Line("Buy-and-hold, all cash", held, SLATE, width=0.9),
        Line("Buy-and-hold, same stake", staked, SILVER, width=0.9),
        Line("Gross", gross, ORANGE),
        Line("Net", net, BLUE, width=2),
    ]
    falls = [
        Line("Buy-and-hold, all cash", -drawdown_pct(held, cash), SLATE, width=0.9),
        Line("Net", -drawdown_pct(net, cash), BLUE, filled=True),
    ]
    return [
        Panel("Equity, in the quote currency", equity, height=2.7),
        Panel("Drawdown, %", falls, height=1.5),
    ]


def signal_panels(run: BacktestData) -> list[Panel]:
    """Return the price with the trades and, if there is one, the score."""
    panels = [Panel("Price and trades", [_price(run), *_fills(run)], height=2.8)]
    if run.curves["normalised"].notna().any():
        panels.append(_score_panel(run))
    return panels


def volume_panels(run: BacktestData) -> list[Panel]:
    if "volume" not in run.bars.columns:
        return []
    volume = _traded(run, ["volume"])["volume"]
    return [Panel("Volume", [Bars("", volume, SILVER)], height=1.1)]


def _traded(run: BacktestData, names: list[str]) -> pd.DataFrame:
    index = run.curves["close"].index.tz_convert(run.zone)
    columns = {name: run.bars.columns[name][-len(index) :] for name in names}
    return pd.DataFrame(columns, index, copy=False)


def _price(run: BacktestData) -> Mark:
    if all(name in run.bars.columns for name in _PRICES):
        return Candles("Price", _traded(run, _PRICES))
    return Line("Close", run.curves["close"].tz_convert(run.zone), SLATE, width=1)


def _fills(run: BacktestData) -> list[Points]:
    trades = run.trades

    def prices(rows: pd.DataFrame, end: str) -> pd.Series:
        return rows.set_index(f"{end}_time")[f"{end}_price"].tz_convert(run.zone)

    longs, shorts = trades[trades["side"] > 0], trades[trades["side"] < 0]
    marks = [
        Points("Exit", prices(trades, "exit"), INK, shape="circle-open"),
        Points("Long entry", prices(longs, "entry"), GREEN, shape="triangle-up"),
        Points("Short entry", prices(shorts, "entry"), RED, shape="triangle-down"),
    ]
    return [mark for mark in marks if len(mark.values)]


def _score_panel(run: BacktestData) -> Panel:
    scores, threshold = (
        run.curves[name].tz_convert(run.zone) for name in ("normalised", "threshold")
    )
    marks = [Line("Score", scores, SKY, width=1), Line("Threshold", threshold, RED)]
    # One huge outlier would otherwise press the threshold flat against the axis.
    level = threshold[threshold > 0].median()
    if level < scores[np.isfinite(scores)].max() / 10:
        title = "Normalised score, log scale"
        return Panel(title, marks, height=1.8, log_values=True, lowest=level / 30)
    return Panel("Normalised score", marks, height=1.8)


def edge_chart(edges: pd.DataFrame, period: str, cost_bps: float) -> Chart:
    """Return each period's edge with two standard errors, against a trade's cost."""
    edge, reach = edges["Edge, bps"], 2 * edges["Standard error, bps"]
    marks: list[Mark] = [
        Rule("", 0),
        Points("Edge", edge, BLUE, low=edge - reach, high=edge + reach),
        Rule("Costs paid per trade", cost_bps, RED, dashed=True),
    ]
    caption = (
        f"Before costs, by the {period} of entry. Whiskers reach two standard errors "
        "each way: one that crosses zero shows no edge."
    )
    if (edges["Trades"] == 1).any():
        caption += " A dot without them is a single trade."
    if period != "week":
        caption += " The run is too long to show by week."
    return Chart([Panel("Edge, bps a trade", marks, height=2.1)], caption)
