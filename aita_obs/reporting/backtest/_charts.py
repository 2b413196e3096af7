"""The charts of one run. Each draws on the axes it is given."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from aita_obs.reporting.backtest._run import Run
from aita_obs.reporting.backtest._tables import drawdown_pct
from aita_obs.reporting.backtest._takeaway import caveats
from aita_obs.reporting.charts import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    SILVER,
    SKY,
    SLATE,
    WIDE,
    line,
    percent_axis,
    stacked,
    time_axis,
    utc_times,
    width_of,
)

MOST_MARKERS = 400


def draw_equity(axes: Axes, run: Run) -> None:
    curves = run.curves
    axes.axhline(run.settings["cash"], color=GREY, linewidth=0.6)
    line(axes, curves["equity"], "Net", color=BLUE, linewidth=1.7, zorder=4)
    line(axes, curves["gross_equity"], "Gross", color=ORANGE, zorder=3)
    line(axes, curves["benchmark"], "Buy-and-hold, all cash", color=SLATE, lw=0.7)
    staked = curves["stake_benchmark"]
    line(axes, staked, "Buy-and-hold, same stake", color=SILVER, lw=0.7)


def draw_drawdown(axes: Axes, run: Run) -> None:
    cash = run.settings["cash"]
    net = line(
        axes, -drawdown_pct(run.curves["equity"], cash), "Net", color=BLUE, zorder=3
    )
    axes.fill_between(*net.get_data(), color=BLUE, alpha=0.12, linewidth=0)
    held = -drawdown_pct(run.curves["benchmark"], cash)
    line(axes, held, "Buy-and-hold, all cash", color=SLATE, linewidth=0.7)
    percent_axis(axes)


def marker_step(run: Run) -> int:
    """Return n such that marking every nth trade leaves the price visible."""
    return max(1, -(-len(run.trades) // MOST_MARKERS))


def draw_price(axes: Axes, run: Run) -> None:
    line(axes, run.curves["close"], "Close", color=SLATE, linewidth=0.7)
    trades = run.trades.iloc[:: marker_step(run)]
    if trades.empty:
        return
    few = len(trades) <= 100

    def mark(
        rows: pd.DataFrame, end: str, label: str, marker: str, colour: str
    ) -> None:
        axes.plot(
            utc_times(rows[f"{end}_time"]),
            rows[f"{end}_price"].to_numpy(),
            marker,
            label=label,
            color=colour,
            markersize=6.5 if few else 4 if width_of(axes) >= WIDE else 3,
            markeredgewidth=0,
            alpha=0.85,
        )

    if few:
        mark(trades, "exit", "Exit", ".", INK)
    mark(trades[trades["side"] > 0], "entry", "Long entry", "^", GREEN)
    mark(trades[trades["side"] < 0], "entry", "Short entry", "v", RED)


def draw_score(axes: Axes, run: Run) -> None:
    scores, threshold = run.curves["normalised"], run.curves["threshold"]
    width = 0.5 if len(scores) > 500 else 1
    line(axes, scores, "Normalised score", color=SKY, linewidth=width)
    line(axes, threshold, "Threshold", color=RED)
    # The warm-up has no scores, but the axis must match those of the other charts.
    axes.plot(utc_times(scores.index[[0, -1]]), [0, 0], linestyle="none")
    if floor := log_floor(run):
        axes.set_yscale("symlog", linthresh=floor, linscale=0.5)
        top = np.log10(scores[np.isfinite(scores)].max())
        powers = np.arange(np.log10(floor), top + 1)
        ticks = 10 ** powers[:: -(-len(powers) // 6)]
        axes.yaxis.set_major_locator(FixedLocator([0, *ticks]))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:g}"))


def log_floor(run: Run) -> float:
    """Return where the score axis turns logarithmic, or 0 to keep it linear.

    One huge outlier would otherwise press the threshold flat against the axis.
    """
    scores, threshold = run.curves["normalised"], run.curves["threshold"]
    level = threshold[threshold > 0].median()
    if not level < scores[np.isfinite(scores)].max() / 10:
        return 0.0
    return float(10 ** np.floor(np.log10(level)))


def draw_edges(axes: Axes, edges: pd.DataFrame, cost_bps: float) -> None:
    """Draw each period's edge with two standard errors, against the cost of a trade."""
    starts, edge = utc_times(edges.index), edges["Edge, bps"].to_numpy()
    reach = 2 * edges["Standard error"].to_numpy()
    few = len(edges) <= 5
    places = np.arange(len(edges)) if few else starts
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.vlines(places, edge - reach, edge + reach, color=BLUE, alpha=0.45, lw=1.6)
    axes.plot(places, edge, "o", color=BLUE, markersize=5 if few else 3, label="Edge")
    axes.axhline(cost_bps, color=RED, linestyle="--", label="Costs paid per trade")
    if few:
        axes.set_xticks(places, edges.index.strftime("%d %b"))
        axes.set_xlim(-0.5, len(edges) - 0.5)
    else:
        time_axis(axes)


def plot_run(run: Run) -> Figure:
    step = marker_step(run)
    price = "Price" + (f", one trade in {step:,}" if step > 1 else "")
    score = "Score" + (", log scale" if log_floor(run) else "")
    panels = [
        ("Equity", 3, partial(draw_equity, run=run)),
        ("Drawdown", 1.5, partial(draw_drawdown, run=run)),
        (price, 2.3, partial(draw_price, run=run)),
        (score, 1.8, partial(draw_score, run=run)),
    ]
    return stacked(panels, run.title, caveats(run), sharex=True)
