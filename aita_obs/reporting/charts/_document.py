"""A document's chart as a matplotlib figure."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from aita_obs.reporting.charts._figures import (
    WIDE,
    add_title_and_caveats,
    legend_above,
    name_rows,
    new_figure,
    plot_text,
)
from aita_obs.reporting.charts._lines import height_for, line, name_ends, time_axis
from aita_obs.reporting.charts._style import chart_style, marker_style
from aita_obs.reporting.document import (
    Band,
    Bars,
    Candles,
    Chart,
    HeatMap,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Span,
    show,
)

# Past this many, names are written at the curves' ends instead of in a legend.
_MOST_KEYS = 4
_TITLE_INCHES = 0.35
# The room that a character takes, across and down.
_LETTER_INCHES, _LINE_INCHES = 0.078, 0.19


def plot_chart(
    chart: Chart, title: str, caveats: Iterable[str] = (), says: str = ""
) -> Figure:
    """Return a figure that stands alone, with `says` under its title.

    It shows itself in a notebook. Elsewhere, save it with `savefig`.
    """
    panels = chart.styled()
    across = 2 if chart.beside and len(panels) > 1 else 1
    heights = [_inches(panel) + _TITLE_INCHES for panel in panels[::across]]
    together = across == 1 and all(panel.over_time for panel in panels)
    with chart_style():
        figure, all_axes = new_figure(*heights or [1], across=across, sharex=together)
        figure.set_figheight(figure.get_figheight() + 0.5)
        for axes, panel in zip(all_axes, panels, strict=False):
            _draw_panel(axes, panel, legend=across == 1)
        for spare in all_axes[len(panels) :]:
            spare.set_visible(False)
        if across > 1:
            keys = {x.get_label(): x for axes in all_axes for x in _keys(axes)}
            figure.legend(handles=list(keys.values()), loc="outside right center")
        add_title_and_caveats(figure, title, caveats, says)
    return figure


def _many_curves(panel: Panel) -> bool:
    only_lines = all(isinstance(mark, Line) for mark in panel.marks)
    return only_lines and len(panel.marks) > _MOST_KEYS


def _inches(panel: Panel) -> float:
    return height_for(len(panel.marks) * _many_curves(panel), panel.inches)


def _keys(axes: Axes) -> list[Any]:
    return axes.get_legend_handles_labels()[0]


def _draw_panel(axes: Axes, panel: Panel, legend: bool) -> None:
    for mark in panel.marks:
        _draw(axes, panel, mark)
    axes.set_title(plot_text(panel.title, 60))
    axes.set_xlabel(plot_text(panel.index_label, 60))
    axes.set_ylabel(plot_text(panel.row_label, 30))
    if panel.names:
        name_rows(axes, panel.names)
        axes.margins(x=0.12)
    if panel.over_time:
        time_axis(axes, panel.zone)
    if panel.log_index:
        axes.set_xscale("log")
    if panel.log_values:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.minorticks_off()
    if panel.lowest is not None and not panel.names:
        axes.set_ylim(bottom=max(panel.lowest, axes.get_ylim()[0]))
    if legend and _many_curves(panel):
        name_ends(axes)
    elif legend and _keys(axes):
        legend_above(axes)


def _draw(axes: Axes, panel: Panel, mark: Mark) -> None:
    label = plot_text(mark.name, 40)
    match mark:
        case HeatMap():
            _draw_heat_map(axes, panel, mark)
        case Candles():
            line(axes, mark.values["close"], mark.name, color=mark.colour, lw=0.7)
        case Line():
            _draw_line(axes, panel, mark)
        case Points():
            _draw_points(axes, panel, mark)
        case Bars():
            _draw_bars(axes, panel, mark)
        case Band():
            ends = mark.values["low"], mark.values["high"]
            shade: dict[str, Any] = {"color": mark.colour, "alpha": 0.13, "lw": 0}
            axes.fill_between(panel.places(mark), *ends, label=label, **shade)
        case Rule():
            upright = mark.on_index or panel.names
            draw = axes.axvline if upright else axes.axhline
            dashes = "--" if mark.dashed else "-"
            draw(mark.at, color=mark.colour, lw=0.9, linestyle=dashes, label=label)
        case Span():
            axes.axvspan(
                mark.start, mark.end, color=mark.colour, alpha=0.13, lw=0, label=label
            )


def _draw_line(axes: Axes, panel: Panel, mark: Line) -> None:
    style = marker_style(mark.colour, mark.shape)
    style |= {"linewidth": 0.8 * mark.width, "linestyle": "--" if mark.dashed else "-"}
    if panel.over_time:
        drawn = line(axes, mark.values, mark.name, **style)
    else:
        label = plot_text(mark.name, 40)
        (drawn,) = axes.plot(panel.places(mark), mark.values, label=label, **style)
    # Staggered, so that the markers of curves which run together stay apart.
    points = np.size(drawn.get_xdata())
    step = max(1, points // 6)
    drawn.set_markevery((int(step * (0.382 * len(axes.lines) % 1)), step))
    if mark.filled:
        axes.fill_between(*drawn.get_data(), color=mark.colour, alpha=0.12, lw=0)


def _draw_points(axes: Axes, panel: Panel, mark: Points) -> None:
    places, values = panel.places(mark), mark.values.to_numpy()
    if mark.low is not None and mark.high is not None:
        whiskers = axes.hlines if panel.names else axes.vlines
        whiskers(places, mark.low, mark.high, mark.colour, alpha=0.5, lw=1.6)
    axes.plot(
        *((values, places) if panel.names else (places, values)),
        linestyle="none",
        label=plot_text(mark.name, 40),
        markersize=5 if len(values) <= 100 else 2.5,
        **marker_style(mark.colour, mark.shape),
    )


def _draw_bars(axes: Axes, panel: Panel, mark: Bars) -> None:
    places, values = panel.places(mark), mark.values.to_numpy()
    base = 0 if mark.base is None else mark.base.to_numpy()
    style: dict[str, Any] = {"color": mark.colour, "label": plot_text(mark.name, 40)}
    if not panel.names:
        # One collection of lines stays quick with a bar for every minute.
        width = np.clip(400 / max(len(values), 1), 0.5, 12)
        axes.vlines(places, base, base + values, linewidth=width, **style)
        return
    drawn = axes.barh(places, values, panel.bar_width, base, **style)
    if mark.labels:
        axes.bar_label(drawn, list(map(plot_text, mark.labels)), padding=4)


def _draw_heat_map(axes: Axes, panel: Panel, mark: HeatMap) -> None:
    grid = mark.values.to_numpy(dtype=float)
    reach = mark.reach or np.abs(grid[np.isfinite(grid)]).max(initial=0) or 1
    colours = colormaps["RdBu"].with_extremes(bad="#d5d9e0")
    image = axes.imshow(
        grid, colours, vmin=-reach, vmax=reach, aspect="auto", interpolation="none"
    )
    scale = axes.inset_axes((1.02, 0, 0.015, 1))
    axes.figure.colorbar(image, scale, ticks=[-reach, reach], format="%.3g")
    axes.grid(visible=False)
    across, down = WIDE - 2, panel.inches - 0.7
    longest = _LETTER_INCHES * (1 + max(len(str(x)) for x in mark.values.columns))
    upright = longest * grid.shape[1] > across
    _label(axes.xaxis, mark.values.columns, across / _LINE_INCHES)
    _label(axes.yaxis, mark.values.index, down / _LINE_INCHES)
    axes.tick_params(axis="x", labelrotation=90 * upright)
    if mark.framed:
        corner = mark.framed[1] - 0.5, mark.framed[0] - 0.5
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, lw=2, clip_on=False))
    spec = ",.0f" if reach >= 100 else ".1f" if reach >= 10 else ".2f"
    needed = _LETTER_INCHES * len(show(-reach, spec))
    if needed * grid.shape[1] <= across and _LINE_INCHES * len(grid) <= down:
        for (row, column), cell in np.ndenumerate(grid):
            ink = "white" if abs(cell) > 0.6 * reach else "black"
            text = show(cell, spec)
            axes.text(column, row, text, ha="center", va="center", color=ink)


def _label(axis: Axis, labels: pd.Index, room: float) -> None:
    step = -(-len(labels) // max(1, int(room)))
    texts = [plot_text(str(label), 14) for label in labels[::step]]
    axis.set_ticks(range(0, len(labels), step), texts)
