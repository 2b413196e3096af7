"""The charts of one run's account."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from aita_obs.reporting.document import (
    BLUE,
    GREEN,
    ORANGE,
    RED,
    SILVER,
    SLATE,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
)
from aita_obs.research.backtesting._data import BacktestData
from aita_obs.research.backtesting._instrument_charts import (
    InstrumentCharts,
    instrument_charts,
)
from aita_obs.research.backtesting._ledgers import closes_on, units_held
from aita_obs.research.backtesting._tables import drawdown_pct


def run_chart(
    run: BacktestData, charts: Mapping[str, InstrumentCharts] | None = None
) -> Chart:
    """Return equity and drawdown, over the price and score or a universe's exposure."""
    caption = "Gross less net is the costs."
    if run.is_universe:
        caption += " Exposure adds up the positions at each close."
        return Chart([*_account_panels(run), _exposure_panel(run)], caption)
    (only,) = (charts or instrument_charts(run)).values()
    caption += " Trades stand at their prices before costs."
    if only.instrument.curves["threshold"].notna().any():
        caption += " A bar is flagged when its score is above the threshold."
    return Chart([*_account_panels(run), *only.panels], caption)


def _account_panels(run: BacktestData) -> list[Panel]:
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


def _exposure_panel(run: BacktestData) -> Panel:
    clock, equity = run.clock, run.curves["equity"].tz_convert(run.zone)
    longs, shorts = np.zeros((2, len(clock)))
    # One instrument at a time, since `positions` would hold them all at once.
    for column, instrument in enumerate(run.instruments):
        units = units_held(run.fill_records, column, len(clock))
        value = units * closes_on(clock, instrument.bars)
        longs += np.maximum(value, 0)
        shorts += np.minimum(value, 0)
    marks = [
        Line("Long", 100 * longs / equity, GREEN, width=0.7, filled=True),
        Line("Short", 100 * shorts / equity, RED, width=0.7, filled=True),
    ]
    return Panel("Exposure, % of equity", marks, height=1.7)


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
