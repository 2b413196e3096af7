"""The page that reports one run."""

from functools import partial

import pandas as pd
from markupsafe import Markup

from aita_obs.reporting.backtest import _charts, sections
from aita_obs.reporting.backtest._run import Run
from aita_obs.reporting.backtest._tables import (
    directions,
    edge_by_period,
    edge_by_side,
    money,
)
from aita_obs.reporting.backtest._takeaway import EDGE_KEY, caveats, outcome, takeaway
from aita_obs.reporting.charts import BUCKETS, chart
from aita_obs.reporting.pages import (
    bullets,
    folded,
    lead,
    page,
    paragraph,
    section,
    table,
)
from aita_obs.reporting.text import Formats, span_text


def run_page(run: Run) -> Markup:
    cards = [_verdict(run), _equity(run), _price(run), _score(run), *_edges(run)]
    if run.anomalies is not None:
        cards.append(section("Anomalies", *sections.anomalies(run)))
    cards.append(sections.inputs(run, run.features))
    subtitle = f"{span_text(run.summary)}. {run.protocol_line}"
    return page(run.title, cards, subtitle=subtitle, badges=caveats(run))


def _verdict(run: Run) -> Markup:
    return section(
        "",
        lead(takeaway(run), outcome(run), key=EDGE_KEY),
        sections.figures(run),
        *map(table, directions(run)),
        bullets(run.remarks.sentences),
        sections.terms(),
    )


def _equity(run: Run) -> Markup:
    equity = chart(
        partial(_charts.draw_equity, run=run),
        2.9,
        "In the quote currency, at every close. Gross less net is the costs.",
    )
    drawdown = chart(
        partial(_charts.draw_drawdown, run=run),
        1.7,
        "The fall from the highest equity so far, bar by bar.",
    )
    return section("Equity", equity) + section("Drawdown", drawdown)


def _price(run: Run) -> Markup:
    step = _charts.marker_step(run)
    if run.trades.empty:
        caption = "There were no trades."
    elif step == 1:
        caption = "Every trade, at its price before costs."
    else:
        caption = f"One trade in {step:,} is marked. trades.csv lists them all."
    return section(
        "Price and trades", chart(partial(_charts.draw_price, run=run), 2.6, caption)
    )


def _score(run: Run) -> Markup:
    title = "Normalised score and threshold"
    if run.curves["normalised"].isna().all():
        return section(title, paragraph("No bar has a normalised score."))
    caption = "A bar is flagged when its score is above the threshold."
    if len(run.curves["close"]) > BUCKETS:
        caption += " Of bars too close to tell apart, the highest and lowest are drawn."
    if floor := _charts.log_floor(run):
        caption += f" The axis is logarithmic above {floor:g}."
    return section(title, chart(partial(_charts.draw_score, run=run), 2.1, caption))


def _edges(run: Run) -> list[Markup]:
    if run.trades.empty:
        nothing = paragraph("There were no trades, so there is no edge to measure.")
        return [section("Edge by week and by side", nothing)]
    formats: Formats = {"Edge, bps": "+,.2f", "Net profit": partial(money, run)}
    period, edges = edge_by_period(run.trades)
    caption = (
        f"In bps a trade, before costs, by the {period} of entry. Whiskers reach two "
        "standard errors each way: one that crosses zero shows no edge."
    )
    if (edges["Trades"] == 1).any():
        caption += " A dot without them is a single trade."
    if period != "week":
        caption += " The run is too long to show by week."
    draw = partial(_charts.draw_edges, edges=edges, cost_bps=run.cost_bps)
    dates = pd.Index(edges.index.strftime("%Y-%m-%d"), name=f"{period.title()} from")
    return [
        section(
            f"Edge by {period}",
            chart(draw, 2.1, caption),
            folded("The numbers", table(edges.set_axis(dates), formats)),
        ),
        section("Edge by side", table(edge_by_side(run.trades), formats)),
    ]
