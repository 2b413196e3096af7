"""The charts of an audit. Each draws on the axes it is given."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from aita_obs.reporting.audit._findings import Findings
from aita_obs.reporting.audit._tables import TITLES
from aita_obs.reporting.charts import BLUE, GREEN, GREY, ORANGE, RED, name_rows, stacked


def draw_waterfall(axes: Axes, findings: Findings) -> None:
    steps = findings.waterfall
    profit, places = steps["profit"].to_numpy(), np.arange(len(steps))
    future = steps["uses_future"].eq(True).to_numpy()
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.barh(places, profit, 0.6, color=np.where(future, ORANGE, BLUE))
    axes.vlines(profit[:-1], places[:-1] + 0.3, places[1:] + 0.3, GREY, ":", lw=0.9)
    axes.plot([], [], "s", color=ORANGE, label="Uses the future")
    axes.plot([], [], "s", color=BLUE, label="Earlier bars only")
    name_rows(axes, steps.index)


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
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel("Bars after the fill")


def draw_controls(axes: Axes, findings: Findings) -> None:
    rows, places = findings.controls, np.arange(len(findings.controls))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, rows["low_bps"], rows["high_bps"], BLUE, alpha=0.45, lw=2.5)
    axes.plot(rows["edge_bps"], places, "o", color=BLUE, label="Edge per trade, bps")
    name_rows(axes, rows.index)


# The height in inches and the drawing of each table.
CHARTS: dict[str, tuple[float, Callable[..., None]]] = {
    "waterfall": (3.2, draw_waterfall),
    "cost_curve": (2.5, draw_cost_curve),
    "moves": (2.5, draw_moves),
    "controls": (1.5, draw_controls),
}


def plot_audit(findings: Findings) -> Figure:
    panels = [
        (TITLES[name], height + 0.3, partial(draw, findings=findings))
        for name, (height, draw) in CHARTS.items()
        if name in findings.tables
    ]
    says = findings.summary["sentence"]
    return stacked(panels, findings.title, findings.caveats, says=says)
