"""The document that describes the order-book study."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from aita_obs.reporting.document import (
    Block,
    Document,
    Finding,
    Paragraph,
    Remarks,
    Section,
    Table,
    show,
    span_text,
)
from aita_obs.research._papers import ORDER_BOOK_PAPER
from aita_obs.research.backtesting import EDGE_KEY
from aita_obs.studies.lob._charts import (
    candles,
    equity,
    pressure,
    profit_per_trade,
    total_costs,
)
from aita_obs.studies.lob._data import PUBLISHED, LobData
from aita_obs.studies.lob._published import BUY_AND_HOLD_PROFIT, published

_KEY = (
    "The paper protocol sees the whole sample at once; the causal one sees only "
    "earlier bars, as a trader would. Both are run on your data."
)
_GROUPS = {2: "statistical models", 3: "machine-learning models"}


def describe(study: LobData) -> Document:
    main = study.main.items()
    causal = study.main["causal"]
    caveats = {x: text for _, runs in main for x, text in runs.caveats.items()}
    notes = [
        f"The published figures are those of {ORDER_BOOK_PAPER}. They come from other, "
        "private data, before fees, and from a different threshold for each model.",
        *dict.fromkeys(note for _, runs in main for note in runs.notes),
    ]
    charged = " ".join(f"Under {p}: {runs.charged}" for p, runs in main)
    return Document(
        title=f"The order-book paper on {causal.source}",
        subtitle=[span_text(causal.summary), "Gains are before costs."],
        caveats=caveats,
        blocks=[
            Finding(
                [f"Under the {p} protocol: {runs.takeaway}" for p, runs in main],
                f"{_KEY} {EDGE_KEY}",
            ),
            _gains(study),
            Remarks(charged=charged, warnings=caveats.values(), notes=notes),
        ],
        details=partial(_details, study),
    )


def _gains(study: LobData) -> Table:
    """Return trades and gross gain side by side, and the causal net return."""
    figures = study.figures()
    trades = {f"Trades, {x}": figures[x]["trades"] for x in figures if x != PUBLISHED}
    gains = {f"Gain %, {source}": rows["gain_pct"] for source, rows in figures.items()}
    gains["Net %, causal protocol"] = figures["causal protocol"]["net_return_pct"]
    formats = dict.fromkeys(trades, ",.0f") | dict.fromkeys(gains, "+,.2f")
    return Table(pd.DataFrame(trades | gains), formats)


def _details(study: LobData) -> Iterator[Section]:
    groups = [number for number in _GROUPS if _group(study, number)]
    yield Section("Table 1, put to the test", [*_detection(study)])
    for number in groups:
        yield Section(f"Table {number}: {_GROUPS[number]}", [*_results(study, number)])
    yield Section("What the book adds", [*_book(study)])
    yield Section("Figure 1: candlesticks", [candles(study)])
    yield Section("Figure 2: imbalance and momentum", [pressure(study)])
    for number in groups:
        title = f"Figure {number + 1}: {_GROUPS[number]}"
        yield Section(title, [equity(study, _group(study, number))])
    yield Section("Figure 5: profit per trade", [profit_per_trade(study)])
    yield Section("Figure 6: total costs", [total_costs(study)])
    yield study.main["causal"].inputs


def _group(study: LobData, number: int) -> list[str]:
    """Return the models of the paper's Table 2 or 3; others join the second."""
    tables = published()["table"]
    return [name for name in study.models if tables.get(name, 3) == number]


def _detection(study: LobData) -> Iterator[Block]:
    aucs = study.detection.loc[study.models]
    aucs.columns = aucs.columns.str.replace("_", " ")
    claims = published()["claim"].reindex(aucs.index).fillna("none")
    yield Paragraph(
        "ROC AUC of each detector on each kind of anomaly planted in a simulated "
        "market, against the bars with none, fitted on the whole sample. 0.5 is "
        "chance. It shows what each can find, not what real markets hold."
    )
    yield Table(aucs.assign(**{"Published claim": claims}))
    yield Paragraph(
        "The same on one-second bars of simulated ticks, in which four kinds of "
        "manipulation are planted. Without order flow, a detector sees only each "
        "bar's trades and its closing book, as in the paper."
    )
    yield Table(_manipulation(study))


def _manipulation(study: LobData) -> pd.DataFrame:
    sets = dict(list(study.manipulation.groupby("features")))
    columns = {
        f"{kind.replace('_', ' ')}, {label}": aucs[kind]
        for kind in study.manipulation.columns.drop("features")
        for label, aucs in sets.items()
    }
    return pd.DataFrame(columns).loc[study.models]


def _results(study: LobData, number: int) -> Iterator[Block]:
    columns = {}
    for source, figures in study.figures().items():
        sides = zip(figures["long_trades"], figures["short_trades"], strict=True)
        columns[f"Long / short, {source}"] = [
            f"{show(long, ',.0f')} / {show(short, ',.0f')}" for long, short in sides
        ]
        columns[f"Profit, {source}"] = [
            show(p, "+,.2f") for p in figures["gross_profit"]
        ]
        columns[f"Gain %, {source}"] = [show(g, "+,.2f") for g in figures["gain_pct"]]
    held = [f"{show(BUY_AND_HOLD_PROFIT, '+,.2f')} {PUBLISHED}"] + [
        f"{show(runs.summary['buy_hold_profit'], '+,.2f')} under the "
        f"{protocol} protocol"
        for protocol, runs in study.main.items()
    ]
    yield Table(pd.DataFrame(columns, study.models).loc[_group(study, number)])
    yield Paragraph(
        f"Profits are before costs. Buy-and-hold: {', '.join(held)}, where it "
        "pays them."
    )


def _book(study: LobData) -> Iterator[Block]:
    if len(study.rankings) == len(study.main):
        yield Paragraph("The data has no order book, so this is not known.")
        return
    columns = {}
    for (protocol, features), ranking in study.rankings.items():
        columns[f"Edge, bps, {protocol} protocol, {features}"] = [
            f"{show(row.edge_bps, '+,.2f')} ± {show(1.96 * row.edge_se_bps)}"
            for row in ranking.loc[study.models].itertuples()
        ]
    yield Paragraph(
        "Edge in bps a trade, with its 95% interval, on each set of features."
    )
    yield Table(pd.DataFrame(columns, study.models))
