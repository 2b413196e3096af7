"""Matplotlib figures in the reports' style, alone or as parts of a page."""

from aita_obs.reporting.charts._document import plot_chart
from aita_obs.reporting.charts._figures import (
    NARROW,
    WIDE,
    headed,
    name_rows,
    new_figure,
    percent_axis,
    plot_text,
    stacked,
    tick_text,
    width_of,
)
from aita_obs.reporting.charts._lines import (
    BUCKETS,
    curves,
    decimate,
    height_for,
    line,
    name_ends,
    time_axis,
    utc_times,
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
    "BUCKETS",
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
    "headed",
    "height_for",
    "line",
    "name_ends",
    "name_rows",
    "new_figure",
    "percent_axis",
    "plot_chart",
    "plot_text",
    "stacked",
    "svg",
    "tick_text",
    "time_axis",
    "utc_times",
    "width_of",
]
