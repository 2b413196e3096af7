"""Heat maps of a sweep, and the curves of its walk-forward selection."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter

from aita_obs.reporting._figures import (
    BLUE,
    GREY,
    ORANGE,
    chart_style,
    line,
    new_figure,
    plot_text,
    utc_times,
)
from aita_obs.reporting._sweep import FIGURES, Swept, setting_text, sweep_caveats
from aita_obs.reporting._text import show

MOST_CELLS = 50
_MOST_LABELS = 16


def heat_axes(sweep: Swept) -> list[str]:
    """Return the columns that vary, those with the most values first."""
    values = {name: sweep.table[name].nunique(dropna=False) for name in sweep.swept}
    return sorted((n for n in values if values[n] > 1), key=lambda name: -values[name])


def heat_map(sweep: Swept, x: str, y: str | None, value: str) -> Figure:
    """Draw the median of `value` for each `x` and `y`, and frame the best row's."""
    table = sweep.table
    across, x_labels = _cells(table[x])
    down, y_labels = _cells(table[y]) if y else (np.zeros_like(across), [""])
    grid = np.full((len(y_labels), len(x_labels)), np.nan)
    medians = table[value].astype(float).groupby(down * len(x_labels) + across).median()
    grid.flat[medians.index] = medians.to_numpy()
    reach = np.abs(grid[np.isfinite(grid)]).max(initial=0) or 1

    height = min(4.2, 1.05 + 0.3 * len(y_labels))
    figure, (axes,) = new_figure(height)
    figure.subplots_adjust(0.15, 0.6 / height, 0.94, 1 - 0.32 / height)
    with chart_style():
        colours = colormaps["RdBu"].with_extremes(bad="#d5d9e0")
        image = axes.imshow(
            grid,
            colours,
            vmin=-reach,
            vmax=reach,
            aspect="auto",
            origin="lower",
            interpolation="none",
        )
        figure.colorbar(
            image,
            ax=axes,
            fraction=0.04,
            pad=0.015,
            ticks=[-reach, 0, reach],
            format="%.3g",
        )
        axes.grid(False)
        axes.set_title(plot_text(FIGURES.get(value, value)))
        for axis, name, labels in (
            (axes.xaxis, x, x_labels),
            (axes.yaxis, y, y_labels),
        ):
            longest = max(8, *map(len, labels)) if axis is axes.xaxis else 8
            step = -(-len(labels) * longest // (8 * _MOST_LABELS))
            step = step if table[name or x].dtype.kind in "ifM" else 1
            axis.set_ticks(range(0, len(labels), step), map(plot_text, labels[::step]))
            axis.set_label_text(plot_text(name or ""))
        corner = across[sweep.best] - 0.5, down[sweep.best] - 0.5
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, lw=2, clip_on=False))
        if max(grid.shape) <= _MOST_LABELS:
            for (row, column), figured in np.ndenumerate(grid):
                ink = "white" if abs(figured) > 0.6 * reach else "black"
                text = show(
                    figured, ",.0f" if reach >= 100 else ".1f" if reach >= 10 else ".2f"
                )
                axes.text(column, row, text, ha="center", va="center", color=ink)
    return figure


def plot_sweep(sweep: Swept, x: str, y: str | None, value: str) -> Figure:
    """Return `heat_map`, marked with the sweep's caveats."""
    figure = heat_map(sweep, x, y, value)
    _mark(figure.axes[0], sweep_caveats(sweep.table))
    return figure


def _cells(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Give each row a cell along an axis. Too many values share cells, in order."""
    ordered = values.dtype.kind in "ifM"
    places, distinct = pd.factorize(values, sort=ordered, use_na_sentinel=False)
    step = -(-len(distinct) // MOST_CELLS)
    labels = [setting_text(value) for value in distinct[::step]]
    return places // step, [t if len(t) <= 16 else f"…{t[-15:]}" for t in labels]


def selection_chart(turns: pd.DataFrame, equity: pd.DataFrame) -> Figure:
    """Draw the return of choosing as time went, and of the best in hindsight."""
    # Each date's equity is that of its end.
    gains = 100 * (equity.set_axis(equity.index + pd.Timedelta(days=1)) - 1)
    gains = pd.concat([0 * gains[:1].set_axis(equity.index[:1]), gains])
    figure, (axes,) = new_figure(3.0)
    with chart_style():
        axes.axhline(0, color=GREY, linewidth=0.6)
        for start in utc_times(turns["from"]):
            axes.axvline(start, color=GREY, linewidth=0.6, linestyle=":")
        line(axes, gains["walk_forward"], "Walk-forward", color=BLUE, linewidth=1.7)
        line(axes, gains["hindsight"], "Best in hindsight", color=ORANGE)
        axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y + 0:,.6g}%"))
    return figure


def plot_selection(
    turns: pd.DataFrame, equity: pd.DataFrame, summary: Mapping[str, Any]
) -> Figure:
    """Return `selection_chart` with a legend and the sweep's caveats."""
    figure = selection_chart(turns, equity)
    figure.subplots_adjust(top=0.9)
    with chart_style():
        figure.axes[0].legend()
    _mark(figure.axes[0], summary["caveats"])
    return figure


def _mark(axes: Axes, caveats: Iterable[str]) -> None:
    axes.set_title(", ".join(caveats), loc="right", fontsize=8.5, color="#7a4b00")
