"""Matplotlib figures in the reports' style: a document's chart, or your own drawing."""

from aita_obs.reporting.charts._document import plot_chart
from aita_obs.reporting.charts._figures import (
    NARROW,
    WIDE,
    name_rows,
    new_figure,
    plot_text,
    stacked,
    tick_text,
)
from aita_obs.reporting.charts._lines import (
    curves,
    decimate,
    line,
    name_ends,
    time_axis,
)
from aita_obs.reporting.charts._style import PALETTE, chart_style
from aita_obs.reporting.charts._svg import chart, figure_html, svg
from aita_obs.reporting.document import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    SILVER,
    SKY,
    SLATE,
)

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "INK",
    "NARROW",
    "ORANGE",
    "PALETTE",
    "RED",
    "SILVER",
    "SKY",
    "SLATE",
    "WIDE",
    "chart",
    "chart_style",
    "curves",
    "decimate",
    "figure_html",
    "line",
    "name_ends",
    "name_rows",
    "new_figure",
    "plot_chart",
    "plot_text",
    "stacked",
    "svg",
    "tick_text",
    "time_axis",
]
