"""The charts that compare several runs."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aita_obs.reporting import charts
from aita_obs.reporting.charts import BLUE, GREY, RED, SILVER
from aita_obs.reporting.comparison._runs import Runs


def plot_runs(runs: Runs) -> Figure:
    draw, height = partial(draw_curves, runs=runs), curves_height(runs)
    panels = [
        ("Before costs", height, partial(draw, curve="gross_equity")),
        ("After costs", height, partial(draw, curve="equity")),
    ]
    return charts.stacked(panels, runs.title, runs.caveats)


def curves_height(runs: Runs) -> float:
    return charts.height_for(len(runs.runs) + 2, 3.4)


def draw_curves(axes: Axes, runs: Runs, curve: str) -> None:
    charts.curves(axes, {run.summary["model"]: run.curves[curve] for run in runs.runs})
    baseline, behind = runs.baseline, partial(charts.line, axes, detail=0.25, zorder=1)
    behind(baseline.curves[curve], baseline.summary["model"], color=GREY, lw=2.4)
    if curve == "equity":
        behind(baseline.curves["benchmark"], "Buy-and-hold", color=SILVER)
    charts.name_ends(axes)


def draw_edges(axes: Axes, runs: Runs) -> None:
    shown = [*runs.runs, runs.baseline]
    edge, error = np.array(
        [[run.summary["edge_bps"], run.summary["edge_se_bps"]] for run in shown]
    ).T
    places, reach = np.arange(len(shown)), 1.96 * error
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, edge - reach, edge + reach, color=BLUE, alpha=0.45)
    axes.plot(edge, places, "o", color=BLUE, label="Edge")
    costs = [run.cost_bps for run in shown]
    axes.plot(costs, places, "s", color=RED, label="Costs paid per trade")
    charts.name_rows(axes, (str(run.summary["model"]) for run in shown))
