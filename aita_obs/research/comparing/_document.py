"""The document that describes a comparison."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from aita_obs.core import counted
from aita_obs.reporting import tearsheet_names
from aita_obs.reporting.document import (
    BLUE,
    GREY,
    RED,
    SILVER,
    Block,
    Chart,
    Document,
    Finding,
    Folded,
    Line,
    Mark,
    Panel,
    Paragraph,
    Points,
    Remarks,
    Rule,
    Section,
    Table,
    span_text,
)
from aita_obs.research.backtesting import (
    EDGE_COLUMNS,
    EDGE_KEY,
    TERMS,
    anomaly_blocks,
    edge_row,
    explain_together,
    inputs_section,
    instrument_charts,
    money,
)
from aita_obs.research.comparing._data import ComparisonData
from aita_obs.research.comparing._takeaway import merged_caveats, merged_notes, takeaway

_ANOMALIES_SHOWN = 15
_MORE = {
    "flagged_pct": "Flagged, %",
    "exposure_pct": "In market, %",
    "win_rate_pct": "Win rate, %",
    "net_return_pct": "Net return, %",
    "max_drawdown_pct": "Drawdown, %",
    "sharpe": "Sharpe",
}
_RANKING = (
    "Ranked by edge, since net profit mostly ranks by fewest trades. The baseline, "
    "largest moves, uses no detector: its score is the size of the bar's own return. "
    "A model's name leads to its tearsheet."
)


def describe(comparison: ComparisonData) -> Document:
    baseline, table = comparison.baseline, comparison.table
    caveats, names = merged_caveats(comparison), list(comparison.ranked)
    tearsheets = dict(zip(names, tearsheet_names(names), strict=True))
    more = table.loc[names, list(_MORE)].rename(columns=_MORE).rename_axis("Model")
    protocol = baseline.summary["protocol"]
    return Document(
        title=f"{counted(len(table), 'model')} on {baseline.source}",
        subtitle=[f"{span_text(baseline.summary)}. Protocol: {protocol}."],
        caveats=caveats,
        blocks=[
            Finding([takeaway(comparison)], EDGE_KEY),
            Table(_ranking(comparison), links=tearsheets),
            Remarks(
                charged=baseline.charged,
                warnings=caveats.values(),
                notes=merged_notes(comparison),
            ),
            Folded("More figures", [Table(more, links=tearsheets)]),
            Folded(TERMS.label, [Paragraph(_RANKING), *TERMS.blocks]),
        ],
        details=partial(_details, comparison),
    )


def _ranking(comparison: ComparisonData) -> pd.DataFrame:
    """Return each model's edge and profit as text, then the two yardsticks."""
    baseline, blanks = comparison.baseline, [""] * (len(EDGE_COLUMNS) - 1)
    held = money(baseline, baseline.summary["buy_hold_profit"])
    names, rows = zip(
        *(
            (name, edge_row(x, x.summary, x.edge_interval))
            for name, x in comparison.ranked.items()
        ),
        *((name, ["failed", *blanks]) for name in comparison.failed),
        (
            f"({baseline.summary['model']})",
            edge_row(baseline, baseline.summary, baseline.edge_interval),
        ),
        ("(buy-and-hold)", [*blanks, held]),
        strict=True,
    )
    return pd.DataFrame(list(rows), pd.Index(names, name="Model"), EDGE_COLUMNS)


def _details(comparison: ComparisonData) -> Iterator[Section]:
    runs = comparison.ranked
    yield Section("Edge", [_edge_chart(comparison)])
    yield Section("Equity", [equity_chart(comparison)])
    yield Section("Overlap between signals", _overlap(comparison))
    explain_together(list(runs.values()))
    anomalies = [
        Folded(name, anomaly_blocks(run, instrument_charts(run), _ANOMALIES_SHOWN))
        for name, run in runs.items()
    ]
    yield Section("Anomalies", anomalies)
    features = dict.fromkeys(name for run in runs.values() for name in run.features)
    yield inputs_section(comparison.baseline, features)


def equity_chart(comparison: ComparisonData) -> Chart:
    """Return every model's equity, before costs and after."""
    baseline = comparison.baseline

    def lines(curve: str) -> list[Mark]:
        own = (
            Line(name, run.curves[curve].tz_convert(run.zone))
            for name, run in comparison.ranked.items()
        )
        plain = baseline.curves[curve].tz_convert(baseline.zone)
        return [*own, Line(baseline.summary["model"], plain, GREY, width=2.6)]

    held = baseline.curves["benchmark"].tz_convert(baseline.zone)
    net = [*lines("equity"), Line("Buy-and-hold", held, SILVER)]
    return Chart(
        [
            Panel("Gross equity, before costs", lines("gross_equity"), height=3.4),
            Panel("Net equity, after costs", net, height=3.4),
        ],
        "In the quote currency. Choose names in the legend to show or hide curves.",
    )


def _edge_chart(comparison: ComparisonData) -> Chart:
    baseline = comparison.baseline
    table = comparison.table.loc[list(comparison.ranked)]
    edge, low, high = (table[f"edge_{x}bps"] for x in ("", "low_", "high_"))
    costs = pd.Series({name: x.cost_bps for name, x in comparison.ranked.items()})
    marks: list[Mark] = [
        Rule("", 0),
        Points("Edge", edge, BLUE, low=low, high=high),
        Points("Costs paid per trade", costs, RED, shape="square"),
        Rule(
            f"Edge of the {baseline.summary['model']}",
            baseline.summary["edge_bps"],
            dashed=True,
        ),
    ]
    return Chart([Panel("bps a trade", marks)], "Before costs, with 95% intervals.")


def _overlap(comparison: ComparisonData) -> list[Block]:
    shares, ranked = comparison.overlap, list(comparison.ranked)
    order = [*ranked, *(name for name in shares.index if name not in ranked)]
    # Numbers head the columns, so that thirteen of them fit a page.
    rows = [f"{place}. {name}" for place, name in enumerate(order, start=1)]
    numbered = pd.DataFrame(
        100 * shares.loc[order, order].to_numpy(),
        pd.Index(rows, name="Overlap, %"),
        range(1, len(rows) + 1),
    )
    return [
        Paragraph(
            "Bars flagged by both models, in per cent of those by either. The models "
            "are in the order of the ranking."
        ),
        Table(numbered, dict.fromkeys(numbered.columns, ".0f"), shaded=True),
    ]
