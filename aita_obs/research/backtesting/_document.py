"""The document that describes one run."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial

import pandas as pd

from aita_obs import __version__
from aita_obs.reporting.document import (
    Block,
    Document,
    Facts,
    Finding,
    Folded,
    Formats,
    Glossary,
    Paragraph,
    Section,
    Table,
    show,
    span_text,
)
from aita_obs.research.backtesting._charts import edge_chart, run_chart
from aita_obs.research.backtesting._data import BacktestData
from aita_obs.research.backtesting._events import anomaly_blocks, trade_blocks
from aita_obs.research.backtesting._instrument_charts import instrument_charts
from aita_obs.research.backtesting._tables import (
    account_facts,
    directions,
    edge_by_period,
    edge_by_side,
    missed_entries,
    money,
    outcomes,
    trade_facts,
)
from aita_obs.research.backtesting._takeaway import (
    EDGE_KEY,
    caveats,
    look_ahead,
    outcome,
    remarks,
    takeaway,
    title,
)
from aita_obs.research.backtesting._universe import (
    instrument_sections,
    instrument_table,
)

_TERMS = {
    "Gross and net": "Gross is the same run with no costs. Net pays them.",
    "Profit": "In the currency in which the prices are quoted.",
    "bps": "Basis points: hundredths of one per cent.",
    "Edge": "The mean gross return of a trade, every trade weighted equally.",
    "Standard error": (
        "How far luck alone would move the edge, were the trades independent. "
        "The verdict's own test does not assume that they are."
    ),
    "Break-even cost": (
        "Half the edge: the most that fee, spread and slippage may take on each "
        "fill. Below zero, the trades lose even when trading is free."
    ),
    "Buy-and-hold": (
        "Bought when the strategy could first trade, held to the end, and charged "
        "the same costs."
    ),
    "Sharpe": "From daily net returns, with no risk-free rate.",
}
TERMS = Folded("What these terms mean", [Glossary(_TERMS)])


def describe(run: BacktestData) -> Document:
    protocol = f"Protocol: {run.summary['protocol']}."
    return Document(
        title=title(run),
        subtitle=[
            span_text(run.summary),
            f"{protocol} Uses the future: {look_ahead(run)}.",
        ],
        caveats=caveats(run),
        blocks=[
            Finding([f"{takeaway(run)} {outcome(run)}"], EDGE_KEY),
            *figures(run),
            *map(Paragraph, missed_entries(run)),
            *map(Table, directions(run)),
            *([instrument_table(run)] if run.is_universe else []),
            remarks(run),
            *([run.veto.section()] if run.veto else []),
            TERMS,
        ],
        details=partial(_details, run),
    )


def figures(run: BacktestData) -> list[Block]:
    """Return the tables of the run's results."""
    return [Table(outcomes(run)), Facts([trade_facts(run), account_facts(run)])]


def _details(run: BacktestData) -> Iterator[Section]:
    charts = instrument_charts(run)
    if run.is_universe:
        yield Section("Equity and exposure", [run_chart(run, charts)])
        yield from instrument_sections(run, charts)
    else:
        yield Section("Equity, price and score", [run_chart(run, charts)])
    # Supplied positions have no score, unless they have a veto.
    if not math.isnan(run.summary["flagged_pct"]):
        yield Section("Anomalies", anomaly_blocks(run, charts))
    yield Section("Trades", trade_blocks(run, charts))
    yield from _edge_sections(run)
    yield inputs_section(run, run.features)


def _edge_sections(run: BacktestData) -> Iterator[Section]:
    if run.trades.empty:
        nothing = Paragraph("There were no trades, so there is no edge to measure.")
        yield Section("Edge by week and by side", [nothing])
        return
    formats: Formats = {"Edge, bps": "+,.2f", "Net profit": partial(money, run)}
    period, edges = edge_by_period(run.trades, run.zone)
    dates = pd.Index(edges.index.strftime("%Y-%m-%d"), name=f"{period.title()} from")
    numbers = Folded("The numbers", [Table(edges.set_axis(dates), formats)])
    # A single period would only repeat the run's own edge.
    if len(edges) > 1:
        chart = edge_chart(edges, period, run.cost_bps)
        yield Section(f"Edge by {period}", [chart, numbers])
    yield Section("Edge by side", [Table(edge_by_side(run.trades), formats)])


def inputs_section(run: BacktestData, used: Iterable[str]) -> Section:
    """Return the section on the data, the `used` features and the settings."""
    settings = [
        (name, "not set" if value is None else show(value, ".12g"))
        for name, value in asdict(run.settings).items()
    ]
    half = -(-len(settings) // 2)
    features = ", ".join(used) or "none that the report can see"
    blocks: list[Block] = [
        Paragraph(f"Data: {run.source}; {span_text(run.summary)}."),
        Paragraph(f"Features: {features}."),
        Folded("Settings", [Facts([dict(settings[:half]), dict(settings[half:])])]),
        Paragraph(f"Made by aita_obs {__version__}. run.json records its inputs."),
    ]
    return Section("Data, features and settings", blocks)
