"""Heat maps of a sweep, and the curves of its walk-forward selection."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from aita_obs.reporting import charts
from aita_obs.reporting.charts import BLUE, GREY, ORANGE, line, plot_text, utc_times
from aita_obs.reporting.sweep._selection import Walked
from aita_obs.reporting.sweep._swept import FIGURES, Swept, setting_text
from aita_obs.reporting.text import show

MOST_CELLS = 50
# The room that a character takes, across and down.
_LETTER_INCHES, _LINE_INCHES = 0.078, 0.19


def heat_map(sweep: Swept, x: str, y: str | None, value: str, width: float) -> Figure:
    """Draw the median of `value` for each `x` and `y`, and frame the best row's."""
    table = sweep.table
    if y and width < charts.WIDE and table[x].nunique() > max(5, table[y].nunique()):
        x, y = y, x
    across, x_labels = _cells(table[x])
    down, y_labels = _cells(table[y]) if y else (np.zeros_like(across), [""])
    grid = np.full((len(y_labels), len(x_labels)), np.nan)
    medians = table[value].astype(float).groupby(down * len(x_labels) + across).median()
    grid.flat[medians.index] = medians.to_numpy()
    reach = np.abs(grid[np.isfinite(grid)]).max(initial=0) or 1

    tall = min(4.2, 0.1 + 0.28 * len(y_labels))
    long = width - 1.2 - _LETTER_INCHES * max(map(len, y_labels))
    label_inches = _LETTER_INCHES * (0.7 + max(map(len, x_labels)))
    # A reader can fill in numbers that are skipped, but not names.
    upright = not _ordered(table[x]) and label_inches * len(x_labels) > long
    figure, (axes,) = charts.new_figure(
        tall + 0.9 + upright * label_inches, width=width
    )
    colours = colormaps["RdBu"].with_extremes(bad="#d5d9e0")
    image = axes.imshow(
        grid, colours, vmin=-reach, vmax=reach, aspect="auto", origin="lower"
    )
    image.set_interpolation("none")
    scale = axes.inset_axes((1.02, 0, 0.12 / width, 1))
    figure.colorbar(image, scale, ticks=[-reach, reach], format="%.3g")
    axes.grid(visible=False)
    axes.set_title(plot_text(FIGURES.get(value, value)))
    _label(axes.xaxis, x, x_labels, long / (_LINE_INCHES if upright else label_inches))
    _label(axes.yaxis, y or "", y_labels, tall / _LINE_INCHES)
    axes.tick_params(axis="x", labelrotation=90 * upright)
    best = table.index.get_loc(sweep.best)
    corner = across[best] - 0.5, down[best] - 0.5
    axes.add_patch(Rectangle(corner, 1, 1, fill=False, lw=2, clip_on=False))
    _write_cells(axes, grid, reach, long, tall)
    return figure


def plot_sweep(sweep: Swept, x: str, y: str | None, value: str) -> Figure:
    with charts.chart_style():
        figure = heat_map(sweep, x, y, value, charts.WIDE)
        figure.set_figheight(figure.get_figheight() + 0.5)
        charts.headed(figure, sweep.title, sweep.caveats)
    return figure


def beside_the_best(
    sweep: Swept, shown: Collection[str | None]
) -> tuple[Swept, list[str]]:
    """Keep the rows that share the best row's named choices, other than those `shown`.

    A median over numbers smooths, but one over reversion and momentum is always zero.
    Also returns the settings so held.
    """
    rows = sweep.table
    held = [n for n in sweep.varied if n not in shown and not _ordered(rows[n])]
    for name in held:
        codes = pd.Series(pd.factorize(rows[name])[0], rows.index)
        rows = rows[codes == codes[sweep.best]]
    return replace(sweep, table=rows), held


def _ordered(values: pd.Series) -> bool:
    return values.dtype.kind in "ifM"


def _label(axis: Axis, name: str, labels: list[str], room: float) -> None:
    step = -(-len(labels) // max(1, int(room)))
    axis.set_ticks(range(0, len(labels), step), map(plot_text, labels[::step]))
    axis.set_label_text(plot_text(name, 30))


def _write_cells(
    axes: Axes, grid: np.ndarray, reach: float, long: float, tall: float
) -> None:
    """Write each cell's value in it, if the longest fits."""
    spec = ",.0f" if reach >= 100 else ".1f" if reach >= 10 else ".2f"
    rows, columns = grid.shape
    needed = _LETTER_INCHES * len(show(-reach, spec))
    if needed * columns <= long and _LINE_INCHES * rows <= tall:
        for (row, column), cell in np.ndenumerate(grid):
            ink = "white" if abs(cell) > 0.6 * reach else "black"
            axes.text(
                column, row, show(cell, spec), ha="center", va="center", color=ink
            )


def _cells(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Give each row a cell along an axis. Too many values share cells, in order."""
    places, distinct = pd.factorize(
        values, sort=_ordered(values), use_na_sentinel=False
    )
    step = -(-len(distinct) // MOST_CELLS)
    labels = [setting_text(value) for value in distinct[::step]]
    return places // step, [t if len(t) <= 14 else f"{t[:5]}…{t[-8:]}" for t in labels]


def draw_selection(axes: Axes, walked: Walked) -> None:
    """Draw the return of choosing as time went, and of the best in hindsight."""
    # Each date's equity is that of its end.
    equity = walked.equity
    gains = 100 * (equity.set_axis(equity.index + pd.Timedelta(days=1)) - 1)
    gains = pd.concat([0 * gains[:1].set_axis(equity.index[:1]), gains])
    axes.axhline(0, color=GREY, linewidth=0.6)
    for start in utc_times(walked.turns["from"]):
        axes.axvline(start, color=GREY, linewidth=0.6, linestyle=":")
    line(axes, gains["walk_forward"], "Walk-forward", color=BLUE, linewidth=1.7)
    line(axes, gains["hindsight"], "Best in hindsight", color=ORANGE)
    charts.percent_axis(axes)


def plot_selection(walked: Walked) -> Figure:
    panel = ("", 3.4, partial(draw_selection, walked=walked))
    return charts.stacked([panel], "Walk-forward selection", walked.summary["caveats"])
