"""The page that reports one run."""

from collections.abc import Callable, Iterable
from functools import partial

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from aita_obs import __version__
from aita_obs.reporting import _charts
from aita_obs.reporting._figures import BUCKETS, chart_style, figure_html, new_figure
from aita_obs.reporting._html import (
    bullets,
    columns,
    facts,
    folded,
    page,
    paragraph,
    section,
    table,
)
from aita_obs.reporting._run import Run
from aita_obs.reporting._tables import (
    account_facts,
    directions,
    edge_by_period,
    edge_by_side,
    money,
    outcomes,
    protocol_line,
    span,
    trade_facts,
)
from aita_obs.reporting._takeaway import caveats, cost_bps, takeaway
from aita_obs.reporting._text import Formats, count, show

_ANOMALIES_SHOWN = 15
_TERMS = {
    "Gross and net": "Gross is the same run with no costs. Net pays them.",
    "bps": "Basis points: hundredths of one per cent.",
    "Edge": "The mean gross return of a trade, every trade weighted equally.",
    "Standard error": (
        "How far luck alone would move the edge, were the trades independent. "
        "An edge within two of them cannot be told from zero."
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


def run_page(run: Run) -> Markup:
    """Return the run's whole report."""
    with chart_style():
        sections = [
            _verdict(run),
            _equity(run),
            _price(run),
            _score(run),
            *_edges(run),
            *(
                []
                if run.anomalies is None
                else [section("Anomalies", *anomaly_parts(run))]
            ),
            inputs(run, run.features),
        ]
    return page(
        f"{run.summary['model']} on {run.source}",
        sections,
        subtitle=f"{span(run)}. {protocol_line(run)}",
        badges=caveats(run),
    )


def _chart(height: float, draw: Callable[[Axes], None], caption: str) -> Markup:
    figure, (axes,) = new_figure(height)
    draw(axes)
    return figure_html(figure, caption)


def _verdict(run: Run) -> Markup:
    return section(
        "",
        paragraph(takeaway(run), lead=True),
        table(outcomes(run)),
        columns(facts(trade_facts(run)), facts(account_facts(run))),
        *map(table, directions(run)),
        bullets([run.charged, *caveats(run).values(), *run.notes]),
        terms(),
    )


def terms() -> Markup:
    """Return the glossary, folded."""
    return folded(
        "What these terms mean",
        bullets(Markup("<b>{}.</b> {}").format(*term) for term in _TERMS.items()),
    )


def anomaly_parts(run: Run) -> list[Markup]:
    """Return the count of each kind of anomaly, and the strongest with reasons."""
    found = run.anomalies
    if found is None or found.empty:
        return [paragraph("No bar was flagged.")]
    kinds = ", ".join(
        f"{n:,} {kind}" for kind, n in found["kind"].value_counts().items()
    )
    strongest = found.nlargest(_ANOMALIES_SHOWN, "normalised").set_index("time")
    pairs = zip(
        strongest.filter(like="feature_").to_numpy(),
        strongest.filter(like="z_").to_numpy(),
        strict=True,
    )
    reasons = [
        ", ".join(
            f"{name} {z:+.1f}" for name, z in zip(*pair, strict=True) if pd.notna(z)
        )
        for pair in pairs
    ]
    rows = strongest[["normalised", "kind"]].set_axis(["Score", "Kind"], axis=1)
    return [
        paragraph(
            f"{count(len(found), 'bar')} flagged. By the feature most out of line: "
            f"{kinds or 'none'}. These scored highest; anomalies.csv lists them all."
        ),
        table(
            rows.assign(**{"Deviations from usual": reasons}).rename_axis("Time, UTC")
        ),
    ]


def _equity(run: Run) -> Markup:
    equity = _chart(
        3.3,
        partial(_charts.draw_equity, run=run),
        "In the quote currency, at every close. Gross less net is the costs.",
    )
    drawdown = _chart(
        2.0,
        partial(_charts.draw_drawdown, run=run),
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
        "Price and trades", _chart(3.0, partial(_charts.draw_price, run=run), caption)
    )


def _score(run: Run) -> Markup:
    title = "Normalised score and threshold"
    if run.curves["normalised"].isna().all():
        return section(title, paragraph("No bar has a normalised score."))
    caption = "A bar is flagged when its score is above the threshold."
    if len(run.curves) > 2 * BUCKETS:
        caption += " Of bars too close to tell apart, the highest and lowest are drawn."
    if floor := _charts.log_floor(run):
        caption += f" The axis is logarithmic above {floor:g}."
    return section(
        title,
        _chart(2.4, partial(_charts.draw_score, run=run), caption),
    )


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
    draw = partial(_charts.draw_edges, edges=edges, cost_bps=cost_bps(run))
    dates = pd.Index(edges.index.strftime("%Y-%m-%d"), name=f"{period.title()} from")
    return [
        section(
            f"Edge by {period}",
            _chart(2.4, draw, caption),
            folded("The numbers", table(edges.set_axis(dates), formats)),
        ),
        section("Edge by side", table(edge_by_side(run.trades), formats)),
    ]


def inputs(run: Run, used: Iterable[str]) -> Markup:
    """Return the section on the data, the `used` features and the settings."""
    settings = [
        (name, "not set" if value is None else show(value, ".12g"))
        for name, value in run.settings.items()
    ]
    half = -(-len(settings) // 2)
    features = ", ".join(used) or "none; the score was supplied"
    return section(
        "Data, features and settings",
        paragraph(Markup("<b>Data:</b> {}; {}.").format(show(run.source), span(run))),
        paragraph(Markup("<b>Features:</b> {}.").format(show(features))),
        columns(facts(dict(settings[:half])), facts(dict(settings[half:]))),
        paragraph(f"Made by aita_obs {__version__}. run.json records its inputs."),
    )
