"""The page and the figure that compare several runs."""

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aita_obs.reporting._figures import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    chart_style,
    figure_html,
    line,
    new_figure,
    plot_text,
)
from aita_obs.reporting._html import bullets, folded, page, paragraph, section, table
from aita_obs.reporting._report import anomaly_parts, inputs, terms
from aita_obs.reporting._runs import Runs, ranking, runs_takeaway
from aita_obs.reporting._takeaway import cost_bps

_MORE = {
    "flagged_pct": "Flagged, %",
    "exposure_pct": "In market, %",
    "win_rate_pct": "Win rate, %",
    "net_return_pct": "Net return, %",
    "max_drawdown_pct": "Drawdown, %",
    "sharpe": "Sharpe",
}


def runs_page(runs: Runs) -> Markup:
    """Return the comparison's whole report."""
    baseline = runs.baseline
    more = runs.table.loc[runs.table["error"].isna(), list(_MORE)].rename(columns=_MORE)
    overlap = _numbered(100 * runs.overlap)
    with chart_style():
        sections = [
            section(
                "",
                paragraph(runs_takeaway(runs), lead=True),
                table(ranking(runs)),
                paragraph(
                    "Ranked by edge, since net profit mostly ranks by fewest trades. "
                    "The baseline, largest moves, uses no detector: its score is the "
                    "size of the bar's own return."
                ),
                bullets([baseline.charged, *runs.caveats.values(), *runs.notes]),
                folded("More figures", table(more)),
                terms(),
            ),
            section("Edge", _edges(runs)),
            section("Equity before costs", _curves(runs, "gross_equity")),
            section("Equity after costs", _curves(runs, "equity")),
            section(
                "Overlap between signals",
                paragraph(
                    "Bars flagged by both models, in per cent of those by either."
                ),
                table(overlap, dict.fromkeys(overlap.columns, ".0f")),
            ),
            section(
                "Anomalies",
                *(
                    folded(run.summary["model"], *anomaly_parts(run))
                    for run in runs.runs
                ),
            ),
            inputs(
                baseline, dict.fromkeys(f for run in runs.runs for f in run.features)
            ),
        ]
    return page(runs.title, sections, subtitle=runs.subtitle, badges=runs.caveats)


def plot_runs(runs: Runs) -> Figure:
    """Return a figure of the gross and the net equity curves."""
    with chart_style():
        figure, (gross, net) = new_figure(3.5, 3.5)
        figure.subplots_adjust(left=0.08, right=0.8, top=0.88, hspace=0.15)
        for axes, curve, title in [
            (gross, "gross_equity", "Before costs"),
            (net, "equity", "After costs"),
        ]:
            _draw_curves(axes, runs, curve)
            axes.set_title(title, fontweight="bold", fontsize=9)
        net.legend(loc="lower left", bbox_to_anchor=(1, 0))
        figure.suptitle(plot_text(runs.title), x=0.08, ha="left", fontsize=12)
        figure.text(0.08, 0.93, " · ".join(runs.caveats), color="#8a5600")
    return figure


def _draw_curves(axes: Axes, runs: Runs, curve: str) -> None:
    for place, run in enumerate(runs.runs):
        line(
            axes,
            run.curves[curve],
            run.summary["model"],
            **PALETTE[place % len(PALETTE)],
        )
    baseline = runs.baseline
    line(
        axes,
        baseline.curves[curve],
        baseline.summary["model"],
        color=GREY,
        lw=2,
        zorder=1,
    )
    if curve == "equity":
        line(
            axes,
            baseline.curves["benchmark"],
            "Buy-and-hold",
            color="#b4bcc8",
            lw=0.7,
            zorder=0,
        )


def _curves(runs: Runs, curve: str) -> Markup:
    figure, (axes,) = new_figure(4.6)
    _draw_curves(axes, runs, curve)
    figure.subplots_adjust(right=0.83)
    _name_ends(axes)
    return figure_html(figure, "In the quote currency.", dense=True)


def _name_ends(axes: Axes) -> None:
    """Write each curve's name beside its end, spaced so that none covers another."""
    low, high = axes.get_ylim()
    curves = sorted(
        axes.get_lines(), key=lambda drawn: np.asarray(drawn.get_ydata())[-1]
    )
    ends = np.array([np.asarray(drawn.get_ydata())[-1] for drawn in curves])
    steps = np.arange(len(curves)) * min(0.045, 1 / len(curves))
    # Push names up past their lower neighbours, then back under the top.
    places = np.maximum.accumulate((ends - low) / (high - low) - steps)
    places = np.minimum(places, 1 - steps[-1]) + steps
    for drawn, end, place in zip(curves, ends, places, strict=True):
        axes.annotate(
            _clipped(str(drawn.get_label()), 14),
            (0.99, end),
            (1.03, place),
            xycoords=("axes fraction", "data"),
            textcoords="axes fraction",
            color=drawn.get_color(),
            verticalalignment="center",
            arrowprops={
                "arrowstyle": "-",
                "color": drawn.get_color(),
                "lw": 0.5,
                "relpos": (0, 0.5),
            },
        )


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _edges(runs: Runs) -> Markup:
    shown = [*runs.runs, runs.baseline]
    edge, error = np.array(
        [[run.summary["edge_bps"], run.summary["edge_se_bps"]] for run in shown]
    ).T
    places = -np.arange(len(shown))
    figure, (axes,) = new_figure(0.8 + 0.26 * len(shown))
    figure.subplots_adjust(left=0.25)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(
        places, edge - 1.96 * error, edge + 1.96 * error, color=BLUE, alpha=0.45
    )
    axes.plot(edge, places, "o", color=BLUE, markersize=5, label="Edge")
    costs = [cost_bps(run) for run in shown]
    axes.plot(costs, places, "s", color=RED, markersize=4, label="Costs paid per trade")
    names = (str(run.summary["model"]) for run in shown)
    axes.set_yticks(places, [plot_text(_clipped(n, 20)) for n in names])
    axes.set_ylim(0.5 - len(shown), 0.5)
    axes.margins(x=0.03)
    return figure_html(
        figure, "In bps a trade, before costs, with 95% intervals.", dense=True
    )


def _numbered(square: pd.DataFrame) -> pd.DataFrame:
    """Head the columns with numbers, so that thirteen of them fit a page."""
    rows = [f"{place}. {name}" for place, name in enumerate(square.index, start=1)]
    return pd.DataFrame(square.to_numpy(), rows, range(1, len(rows) + 1))
