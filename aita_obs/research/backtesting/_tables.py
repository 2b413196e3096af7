"""A run's figures as small tables, the same in a terminal, a notebook and a page."""

import math
from collections.abc import Mapping
from datetime import UTC, tzinfo
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.market import FUNDING_RATE
from aita_obs.reporting.document import UNDEFINED, show
from aita_obs.research.backtesting._data import BacktestData

EDGE_COLUMNS = [
    "Trades",
    "Edge, bps",
    "95%, bps",
    "Break-even, bps",
    "Gross profit",
    "Net profit",
]


def drawdown_pct(equity: pd.Series, cash: float) -> pd.Series:
    """Return the fall from the highest equity so far, starting cash included."""
    return 100 * (1 - equity / equity.cummax().clip(lower=cash))


def money(run: BacktestData, amount: float) -> str:
    """Show a profit to about six digits of the cash, which may be 0.05 BTC."""
    decimals = max(2, 5 - math.floor(math.log10(run.settings.cash)))
    return show(amount, f"+,.{decimals}f")


def outcomes(run: BacktestData) -> pd.DataFrame:
    """Return gross beside net and both kinds of buy-and-hold, as text."""
    summary, cash = run.summary, run.settings.cash

    def column(profit: float, curve: str, edge: str = "") -> list[str]:
        fall = (
            summary["max_drawdown_pct"]
            if curve == "equity"
            else drawdown_pct(run.curves[curve], cash).max()
        )
        gain = show(100 * profit / cash, "+,.2f")
        return [money(run, profit), gain, show(fall), edge]

    edge = summary["edge_bps"]
    held = run.curves["stake_benchmark"].iloc[-1] - cash
    return pd.DataFrame(
        {
            "Gross": column(
                summary["gross_profit"], "gross_equity", show(edge, "+,.2f")
            ),
            "Net": column(
                summary["net_profit"], "equity", show(edge - run.cost_bps, "+,.2f")
            ),
            "Buy-and-hold, all cash": column(summary["buy_hold_profit"], "benchmark"),
            "Buy-and-hold, same stake": column(held, "stake_benchmark"),
        },
        index=["Profit", "Return, %", "Max drawdown, %", "Mean trade, bps"],
    )


def edge_row(
    run: BacktestData, summary: Mapping[str, Any], interval: tuple[float, float]
) -> list[str]:
    """Return the `EDGE_COLUMNS` of `summary` as text, with money as `run` shows it."""
    reach = show((interval[1] - interval[0]) / 2)
    return [
        show(summary["long_trades"] + summary["short_trades"]),
        show(summary["edge_bps"], "+,.2f"),
        reach if reach == UNDEFINED else f"±{reach}",
        show(summary["break_even_bps"], "+,.2f"),
        money(run, summary["gross_profit"]),
        money(run, summary["net_profit"]),
    ]


def directions(run: BacktestData) -> list[pd.DataFrame]:
    """Return a table of the run beside the same flags traded short, if it has those."""
    if run.always_short is None:
        return []
    rows = [
        edge_row(run, run.summary, run.edge_interval),
        edge_row(run, run.always_short, run.always_short_interval),
    ]
    names = pd.Index([run.settings.direction, "short"], name="Direction")
    return [pd.DataFrame(rows, names, EDGE_COLUMNS)]


def trade_facts(run: BacktestData) -> dict[str, str]:
    """Return the figures that judge the signal, trade by trade."""
    summary = run.summary
    return {
        "Edge per trade": _in("bps", summary["edge_bps"], "+,.2f"),
        "Its standard error": _in("bps", summary["edge_se_bps"]),
        "Break-even cost per side": _in("bps", summary["break_even_bps"], "+,.2f"),
        "Costs paid per trade": _in("bps", run.cost_bps),
        "Trades, long / short": (
            f"{summary['long_trades']:,} / {summary['short_trades']:,}"
        ),
        "Win rate, net": _in("%", summary["win_rate_pct"], ".1f"),
        "Profit factor, net": show(summary["profit_factor"]),
        **_order_facts(run),
    }


def _order_facts(run: BacktestData) -> dict[str, str]:
    facts = {}
    if run.settings.entry == "limit":
        facts["Limit entries filled"] = _in("%", run.summary["fill_rate_pct"], ".1f")
        facts["Edge of those missed"] = _in(
            "bps", run.summary["missed_edge_bps"], "+,.2f"
        )
    if run.settings.uses_limits:
        as_maker = 100 * (run.fills["liquidity"] == "maker").mean()
        facts["Fills as maker"] = _in("%", as_maker, ".1f")
    return facts


def missed_entries(run: BacktestData) -> list[str]:
    """Say what waiting for a price did to the edge; nothing if no entry was missed."""
    summary = run.summary
    missed, edge = summary["missed_edge_bps"], summary["edge_bps"]
    if math.isnan(missed) or math.isnan(edge):
        return []
    text = (
        f"{summary['fill_rate_pct']:.1f}% of the limit entries filled, and made "
        f"{show(edge, '+,.2f')} bps a trade before costs. Those that were missed would "
        f"have made {show(missed, '+,.2f')} at market"
    )
    if missed > edge:
        text += ": a limit order misses the very moves that run its way"
    return [f"{text}."]


def has_funding(run: BacktestData) -> bool:
    traded = (bars for each in run.instruments for bars in each.window.traded_legs)
    return any(FUNDING_RATE in bars.columns for bars in traded)


def account_facts(run: BacktestData) -> dict[str, str]:
    """Return the figures that describe the account."""
    summary = run.summary

    def annualised(text: str) -> str:
        reliable = summary["annual_figures_reliable"] or text == UNDEFINED
        return text if reliable else f"{text} (unreliable)"

    facts = {
        "Starting cash": money(run, run.settings.cash).lstrip("+"),
        "Costs in all": money(run, summary["costs"]).lstrip("+"),
        "Of which funding": money(run, summary["funding"]).lstrip("+"),
        "Bars flagged": _in("%", summary["flagged_pct"], ".1f"),
        "Time in market": _in("%", summary["exposure_pct"], ".1f"),
        "Annual return": annualised(_in("%", summary["annual_return_pct"], "+,.1f")),
        "Sharpe": annualised(show(summary["sharpe"])),
        "Periods per year": show(summary["periods_per_year"], "g"),
        "Entries skipped": show(summary["skipped_entries"]),
    }
    applies = {
        "Of which funding": has_funding(run),
        "Bars flagged": not math.isnan(summary["flagged_pct"]),
        "Entries skipped": summary["skipped_entries"] > 0,
    }
    return {label: text for label, text in facts.items() if applies.get(label, True)}


def _in(unit: str, value: Any, spec: str = ",.2f") -> str:
    text = show(value, spec)
    return text if text == UNDEFINED else f"{text} {unit}".replace(" %", "%")


def edge_by(trades: pd.DataFrame, groups: Any) -> pd.DataFrame:
    """Return the count, edge, its standard error and net profit of each group."""
    grouped = trades.groupby(groups)
    return pd.DataFrame(
        {
            "Trades": grouped.size(),
            "Edge, bps": grouped["return_bps"].mean(),
            "Standard error, bps": grouped["return_bps"].sem(),
            "Net profit": grouped["net_profit"].sum(),
        }
    )


def edge_by_side(trades: pd.DataFrame) -> pd.DataFrame:
    sides = edge_by(trades, np.sign(trades["side"]))
    return sides.rename({1: "Long", -1: "Short"}).sort_index().rename_axis("Side")


def edge_by_period(
    trades: pd.DataFrame, zone: tzinfo | None = UTC
) -> tuple[str, pd.DataFrame]:
    """Group trades by the week of their entry, or more coarsely past three years.

    Returns the period's name and a row for each period with trades, on its first day.
    """
    entries = trades["entry_time"].dt.tz_convert(zone).dt.tz_localize(None)
    years = (entries.max() - entries.min()).days / 365
    name = "week" if years <= 3 else "quarter" if years <= 40 else "year"
    table = edge_by(trades, entries.dt.to_period(name[0].upper()))
    table.index = table.index.start_time
    return name, table
