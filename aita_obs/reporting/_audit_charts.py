"""The charts of an audit. Each draws on the axes it is given."""

import textwrap
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from aita_obs.reporting._figures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    chart_style,
    new_figure,
    plot_text,
)
from aita_obs.reporting._findings import Findings


def draw_waterfall(axes: Axes, findings: Findings) -> None:
    steps = findings.waterfall
    profit, places = steps["profit"].to_numpy(), np.arange(len(steps))
    future = steps["uses_future"].eq(True).to_numpy()
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.bar(places, profit, 0.6, color=np.where(future, ORANGE, BLUE))
    axes.hlines(profit[:-1], places[:-1] + 0.3, places[1:] + 0.3, GREY, ":", lw=0.9)
    axes.plot([], [], "o", color=ORANGE, label="Uses the future")
    axes.plot([], [], "o", color=BLUE, label="Earlier bars only")
    axes.set_xticks(places, [textwrap.fill(step, 10) for step in steps.index])
    axes.set_xlim(-0.5, len(steps) - 0.5)
    axes.use_sticky_edges = False


def draw_cost_curve(axes: Axes, findings: Findings) -> None:
    summary, profit = findings.summary, findings.cost_curve["net_profit"]
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(profit.index, profit, color=BLUE, linewidth=1.7, label="Net profit")
    ends = summary["break_even_low_bps"], summary["break_even_high_bps"]
    if np.isfinite(ends).all():
        axes.axvspan(*ends, color=GREEN, alpha=0.13, linewidth=0)
    axes.axvline(summary["break_even_bps"], color=GREEN, label="Break-even")
    axes.axvline(summary["cost_bps"] / 2, color=RED, linestyle="--", label="Paid")
    axes.set_xlabel("Cost per side, bps")


def draw_moves(axes: Axes, findings: Findings) -> None:
    moves = findings.moves.reindex([0, *findings.moves.index], fill_value=0)
    axes.axhline(0, color=GREY, linewidth=0.8)
    band = moves["low_bps"], moves["high_bps"]
    axes.fill_between(moves.index, *band, color=BLUE, alpha=0.13, linewidth=0)
    axes.plot(moves["move_bps"], color=BLUE, linewidth=1.7, label="Mean move, bps")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel("Bars after the fill")


def draw_controls(axes: Axes, findings: Findings) -> None:
    rows, places = findings.controls, np.arange(len(findings.controls))
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.vlines(places, rows["low_bps"], rows["high_bps"], BLUE, alpha=0.45, lw=2.5)
    axes.plot(places, rows["edge_bps"], "o", color=BLUE, label="Edge per trade, bps")
    axes.set_xticks(places, list(rows.index))
    axes.set_xlim(-0.5, len(rows) - 0.5)


CHARTS: dict[str, tuple[str, Callable[[Axes, Findings], None]]] = {
    "waterfall": ("From the paper's number to the tradable one", draw_waterfall),
    "cost_curve": ("Profit against cost", draw_cost_curve),
    "moves": ("The move after a signal", draw_moves),
    "controls": ("The same trades without the model", draw_controls),
}


def plot_audit(findings: Findings) -> Figure:
    """Return a figure of the verdict and its charts.

    It shows itself in a notebook. Elsewhere, save it with `savefig`.
    """
    charts = [chart for name, chart in CHARTS.items() if name in findings.tables]
    with chart_style():
        figure, _ = new_figure(1 + 2.4 * len(charts))
        # These panels share no axis, as those of a time series do.
        figure.clear()
        figure.set_layout_engine("constrained")
        for place, (title, draw) in enumerate(charts, 1):
            axes = figure.add_subplot(len(charts), 1, place)
            draw(axes, findings)
            axes.set_title(title, fontweight="bold", fontsize=9)
            axes.legend(
                loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0
            )
        lines = [
            " · ".join([textwrap.shorten(findings.title, 80), *findings.caveats]),
            *textwrap.wrap(findings.summary["sentence"], 115),
        ]
        figure.suptitle("\n".join(map(plot_text, lines)), x=0.02, ha="left")
    return figure
