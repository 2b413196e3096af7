"""The charts of the order-book study."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aita_obs.reporting import charts
from aita_obs.reporting.charts import BLUE, GREEN, GREY, ORANGE, RED, SILVER
from aita_obs.reporting.comparison import Runs
from aita_obs.reporting.lob._view import LobView


def plot_study(study: LobView) -> Figure:
    draw = partial(draw_sources, values=profit_per_trade(study))
    panel = ("Profit per trade, before costs", sources_height(study) + 0.8, draw)
    return charts.stacked([panel], study.title, study.caveats)


def profit_per_trade(study: LobView) -> dict[str, pd.Series]:
    figures = study.figures().items()
    return {source: rows["gross_profit"] / rows["trades"] for source, rows in figures}


def sources_height(study: LobView) -> float:
    return 0.5 + 0.3 * len(study.models)


def draw_sources(axes: Axes, values: Mapping[str, pd.Series]) -> None:
    """Draw a bar for each model and source."""
    styles = zip((SILVER, ORANGE, BLUE), (-0.27, 0, 0.27), strict=True)
    for (source, lengths), (colour, shift) in zip(values.items(), styles, strict=True):
        axes.barh(np.arange(len(lengths)) + shift, lengths, 0.26, color=colour)
        axes.plot([], [], "s", color=colour, label=source)
    axes.axvline(0, color=GREY, linewidth=0.8)
    charts.name_rows(axes, lengths.index)


def draw_candles(axes: Axes, bars: pd.DataFrame) -> None:
    times = charts.utc_times(bars.index)
    colours = np.where(bars["close"] < bars["open"], RED, GREEN).tolist()
    body = 40 * charts.width_of(axes) / max(len(bars), 60)
    axes.vlines(times, bars["low"], bars["high"], colors=colours, linewidth=0.7)
    axes.vlines(times, bars["open"], bars["close"], colors=colours, linewidth=body)
    charts.time_axis(axes)


def draw_equity(axes: Axes, runs: Runs, models: Sequence[str]) -> None:
    curves = {run.summary["model"]: run.curves["gross_equity"] for run in runs.runs}
    charts.curves(axes, {name: curves[name] for name in models if name in curves})
    held = runs.baseline.curves["benchmark"]
    daily = pd.concat([held[:1], held.groupby(held.index.normalize()).tail(1)])
    charts.line(axes, daily, "Buy-and-hold", color=GREY, linestyle=":")
    charts.name_ends(axes)
