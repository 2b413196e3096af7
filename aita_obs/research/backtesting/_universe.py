"""What each instrument of a universe adds to a run."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from aita_obs.reporting.document import (
    BLUE,
    RED,
    Chart,
    CloseUp,
    Formats,
    Line,
    Mark,
    Panel,
    Paragraph,
    Points,
    Rule,
    Section,
    Table,
)
from aita_obs.research.backtesting._data import BacktestData
from aita_obs.research.backtesting._instrument_charts import InstrumentCharts
from aita_obs.research.backtesting._tables import has_funding, money

# Of more instruments than this, a summary has half as many from each end.
_MOST_SHOWN = 14
_Z_95 = 1.96
_EVEN_TIMES = 500


def instrument_table(run: BacktestData) -> Table:
    """Return each instrument's edge and profit, the highest net profit first."""
    rows = _best_and_worst(run)
    shown = pd.DataFrame(
        {
            "Trades": rows["long_trades"] + rows["short_trades"],
            "Edge, bps": rows["edge_bps"],
            "Standard error, bps": rows["edge_se_bps"],
            "Gross profit": rows["gross_profit"],
            "Net profit": rows["net_profit"],
        }
    )
    return Table(shown.rename_axis("Instrument"), _formats(run), _which(run))


def instrument_sections(
    run: BacktestData, charts: Mapping[str, InstrumentCharts]
) -> Iterator[Section]:
    yield Section("Edge and profit by instrument", [_edges(run), _profits(run)])
    rows = run.by_instrument
    columns = {
        "First bar": rows["start"],
        "Last bar": rows["end"],
        "In market, %": rows["exposure_pct"],
        "Edge, bps": rows["edge_bps"],
        "Win rate, %": rows["win_rate_pct"],
        "Costs": rows["costs"],
        **({"Of which funding": rows["funding"]} if has_funding(run) else {}),
        "Net profit": rows["net_profit"],
    }
    close_ups = [
        CloseUp(Chart(charts[name].panels), None, None, name) for name in rows.index
    ]
    shown = pd.DataFrame(columns).rename_axis("Instrument")
    table = Table(shown, _formats(run), close_ups=close_ups)
    choose = Paragraph("Choose an instrument to see its price, trades and score.")
    yield Section("Each instrument", [choose, table])


def _formats(run: BacktestData) -> Formats:
    paid = dict.fromkeys(
        ("Costs", "Of which funding"), lambda x: money(run, x).lstrip("+")
    )
    made = dict.fromkeys(("Gross profit", "Net profit"), partial(money, run))
    return {"Edge, bps": "+,.2f", **paid, **made}


def _best_and_worst(run: BacktestData) -> pd.DataFrame:
    rows = run.by_instrument.sort_values("net_profit", ascending=False, kind="stable")
    if len(rows) <= _MOST_SHOWN:
        return rows
    return pd.concat([rows[: _MOST_SHOWN // 2], rows[-_MOST_SHOWN // 2 :]])


def _which(run: BacktestData) -> str:
    if len(run.instruments) <= _MOST_SHOWN:
        return "By instrument"
    half = _MOST_SHOWN // 2
    return f"The best {half} and worst {half} of {len(run.instruments):,} instruments"


def _edges(run: BacktestData) -> Chart:
    rows = run.by_instrument.sort_values("edge_bps", ascending=False, kind="stable")
    edge, reach = rows["edge_bps"], _Z_95 * rows["edge_se_bps"]
    marks: list[Mark] = [
        Rule("", 0),
        Points("Edge", edge, BLUE, low=edge - reach, high=edge + reach),
        Rule("Costs paid per trade", run.cost_bps, RED, dashed=True),
    ]
    caption = (
        "Before costs, with 95% intervals that take the trades as independent. One in "
        "twenty misses zero by luck, so picking the best instruments is a search."
    )
    return Chart([Panel("Edge, bps a trade", marks)], caption)


def _profits(run: BacktestData) -> Chart:
    trades, ends = run.trades, run.clock[[0, -1]]
    lines = []
    for name in _best_and_worst(run).index:
        own = trades[trades["instrument"] == name]
        total = own.groupby("exit_time")["net_profit"].sum().cumsum()
        # Evenly spaced times keep the line level, and unbroken, between trades.
        times = total.index.union(pd.date_range(*ends, periods=_EVEN_TIMES))
        steps = total.reindex(times).ffill().fillna(0).tz_convert(run.zone)
        lines.append(Line(name, steps))
    title = "Net profit of closed trades, in the quote currency"
    return Chart([Panel(title, lines, height=3.2)], f"{_which(run)}.")
