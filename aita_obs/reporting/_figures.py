"""Figures that need no screen, and stay small however long the series."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, StringIO
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib import style as mplstyle
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from aita_obs.reporting._html import part
from aita_obs.reporting._text import printable

BLUE, ORANGE, GREEN, RED, GREY = "#1f5fbf", "#e08a00", "#13875b", "#c9372c", "#8792a2"
_HUES = (BLUE, ORANGE, GREEN, RED, "#8e4fc7", "#22b0d6", "#1c2430")
# Nobody tells thirteen hues apart, so after seven the dashes change instead.
PALETTE: tuple[dict[str, Any], ...] = tuple(
    {"color": hue, "linestyle": dashes} for dashes in ("-", "--", ":") for hue in _HUES
)

_STYLE: dict[str, Any] = {
    "font.size": 8.5,
    "axes.edgecolor": "#aab3c0",
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.xmargin": 0.01,
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "svg.fonttype": "none",
    "svg.hashsalt": "aita-obs",
}
BUCKETS = 800
# Matplotlib leaves a label that starts with "_" out of legends.
_ZERO_WIDTH = "\u200b"


class _NotebookFigure(Figure):
    """A notebook shows a plain `Figure` only after pyplot has loaded its backend."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


@contextmanager
def chart_style() -> Iterator[None]:
    """Draw in the reports' style, whatever the user's, and restore theirs after."""
    with mplstyle.context(["default", _STYLE]):
        yield


def new_figure(*heights: float) -> tuple[Figure, list[Axes]]:
    """Return a figure as wide as a page, and a panel of each height in inches."""
    height = sum(heights)
    with chart_style():
        figure = _NotebookFigure(figsize=(9, height))
        grid = figure.subplots(
            len(heights), sharex=True, squeeze=False, height_ratios=heights
        )
    # Fixed margins save a second drawing, and leave room for larger lettering.
    figure.subplots_adjust(0.115, 0.4 / height, 0.965, 1 - 0.12 / height)
    for axes, inches in zip(grid.flat, heights, strict=True):
        bins = max(3, round(2.2 * inches))
        axes.set_axisbelow(True)
        axes.grid(axis="y", color="#e9ecf1", linewidth=0.8)
        axes.tick_params(color="#aab3c0", labelcolor="#566173", labelsize=8.5, pad=6)
        axes.tick_params(axis="y", length=0)
        axes.yaxis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    return figure, list(grid.flat)


def _tick(value: float, _: int | None) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:.6g}{suffix}"
    return f"{value:,.7g}"


def plot_text(text: str) -> str:
    """Return `text` for a title or label, so that "$" starts no formula."""
    text = printable(text).replace("$", r"\$")
    return _ZERO_WIDTH + text if text.startswith("_") else text


def utc_times(times: pd.Index | pd.Series) -> np.ndarray:
    """Return times without their zone, which matplotlib would convert one by one."""
    return np.asarray(times.to_numpy(dtype="datetime64[us]"))


def time_axis(axes: Axes) -> None:
    """Label the x axis with a few short UTC dates."""
    locator = AutoDateLocator("UTC", minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    days = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S.%f"]
    firsts = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
    axes.xaxis.set_major_formatter(
        ConciseDateFormatter(  # type: ignore[no-untyped-call]
            locator, "UTC", days, zero_formats=firsts, show_offset=False
        )
    )


def line(axes: Axes, series: pd.Series, label: str = "", **style: Any) -> Line2D:
    """Draw a time series, thinned by `decimate`. `style` goes to `Axes.plot`."""
    kept = decimate(series)
    (drawn,) = axes.plot(
        utc_times(kept.index), kept.to_numpy(), label=plot_text(label), **style
    )
    time_axis(axes)
    return drawn


def decimate(series: pd.Series, buckets: int = BUCKETS) -> pd.Series:
    """Keep the ends of a time series and the lowest and highest value of each bucket.

    A gap in time wide enough to see gets a NaN, so that no line is drawn across it.
    """
    values = series.to_numpy(dtype=float)
    if len(values) < 2:
        return series
    size = -(-len(values) // buckets)
    padded = np.full(-(-len(values) // size) * size, np.nan)
    padded[: len(values)] = values
    rows = padded.reshape(-1, size)
    missing = ~np.isfinite(rows)
    starts = np.arange(0, len(padded), size)
    lows = starts + np.where(missing, np.inf, rows).argmin(axis=1)
    highs = starts + np.where(missing, -np.inf, rows).argmax(axis=1)

    steps = np.diff(series.index.asi8)
    gaps = np.flatnonzero(steps > max(30 * np.median(steps), steps.sum() / 50))
    kept = np.unique(
        np.concatenate([[0, len(values) - 1], lows, highs, gaps, gaps + 1])
    )
    after = np.searchsorted(kept, gaps) + 1
    return pd.Series(
        np.insert(values[kept], after, np.nan),
        series.index[np.insert(kept, after, gaps)],
    )


def figure_html(figure: Figure, caption: str = "", *, dense: bool = False) -> Markup:
    """Return `figure` as inline SVG, under a legend of its labelled lines.

    The legend is HTML, so it wraps. On a narrow screen the chart shrinks and its
    lettering grows; a `dense` one, such as a heat map, scrolls instead.
    """
    text = StringIO()
    with chart_style():
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=blank)
    svg = text.getvalue()
    svg = svg[svg.index("<svg") :]
    # Ids that nothing refers to would repeat from chart to chart.
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    svg = re.sub(r' d="[^"]*"', _shorter_path, svg)
    lines = [drawn for axes in figure.axes for drawn in axes.get_lines()]
    keys = {drawn.get_label(): _key(drawn) for drawn in lines}
    named = [key for label, key in keys.items() if not str(label).startswith("_")]
    return part("figure", Markup(svg), caption, named, dense)


def _shorter_path(path: re.Match[str]) -> str:
    return re.sub(r"(\.\d\d)\d+", r"\1", path[0]).replace(" \n", "")


def _key(drawn: Line2D) -> dict[str, Any]:
    dashes = str(drawn.get_linestyle())
    return {
        "label": str(drawn.get_label()).replace(r"\$", "$").lstrip(_ZERO_WIDTH),
        "colour": to_hex(drawn.get_color()),
        "marker": drawn.get_marker() if dashes == "None" else "",
        "dashes": {"--": "6 3", ":": "2 3", "-.": "7 2 2 2"}.get(dashes, "none"),
    }
