"""The page that compares several runs."""

from functools import partial

import pandas as pd
from markupsafe import Markup

from aita_obs.reporting.backtest import EDGE_KEY
from aita_obs.reporting.backtest.sections import anomalies, inputs, terms
from aita_obs.reporting.charts import chart
from aita_obs.reporting.comparison import _charts
from aita_obs.reporting.comparison._runs import Runs
from aita_obs.reporting.pages import (
    bullets,
    folded,
    lead,
    page,
    paragraph,
    section,
    table,
)

_MORE = {
    "flagged_pct": "Flagged, %",
    "exposure_pct": "In market, %",
    "win_rate_pct": "Win rate, %",
    "net_return_pct": "Net return, %",
    "max_drawdown_pct": "Drawdown, %",
    "sharpe": "Sharpe",
}


def runs_page(runs: Runs) -> Markup:
    edges = chart(
        partial(_charts.draw_edges, runs=runs),
        0.7 + 0.24 * len(runs.runs),
        "In bps a trade, before costs, with 95% intervals.",
    )
    features = dict.fromkeys(name for run in runs.runs for name in run.features)
    sections = [
        _verdict(runs),
        section("Edge", edges),
        section("Equity before costs", _curves(runs, "gross_equity")),
        section("Equity after costs", _curves(runs, "equity")),
        _overlap(runs.overlap),
        section(
            "Anomalies",
            *(folded(run.summary["model"], *anomalies(run)) for run in runs.runs),
        ),
        inputs(runs.baseline, features),
    ]
    return page(runs.title, sections, subtitle=runs.subtitle, badges=runs.caveats)


def _verdict(runs: Runs) -> Markup:
    more = runs.table.loc[runs.table["error"].isna(), list(_MORE)].rename(columns=_MORE)
    return section(
        "",
        lead(runs.takeaway, key=EDGE_KEY),
        table(runs.ranking),
        paragraph(
            "Ranked by edge, since net profit mostly ranks by fewest trades. The "
            "baseline, largest moves, uses no detector: its score is the size of the "
            "bar's own return."
        ),
        bullets(runs.remarks.sentences),
        folded("More figures", table(more)),
        terms(),
    )


def _curves(runs: Runs, curve: str) -> Markup:
    return chart(
        partial(_charts.draw_curves, runs=runs, curve=curve),
        _charts.curves_height(runs),
        "In the quote currency. Point at a name in the legend, or tap it, to pick out "
        "its curve.",
    )


def _overlap(shares: pd.DataFrame) -> Markup:
    # Numbers head the columns, so that thirteen of them fit a page.
    rows = [f"{place}. {name}" for place, name in enumerate(shares.index, start=1)]
    numbered = pd.DataFrame(100 * shares.to_numpy(), rows, range(1, len(rows) + 1))
    return section(
        "Overlap between signals",
        paragraph("Bars flagged by both models, in per cent of those by either."),
        table(numbered, dict.fromkeys(numbered.columns, ".0f")),
    )
