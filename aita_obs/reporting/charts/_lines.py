"""Time series that stay small however long they are."""

from collections.abc import Mapping
from datetime import UTC, tzinfo
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from aita_obs.reporting.charts._figures import WIDE, plain_text, plot_text, width_of
from aita_obs.reporting.charts._style import PALETTE
from aita_obs.reporting.document._thinning import broken_at_gaps, extremes

BUCKETS = 600
_NAME_INCHES = 0.165


class _SpacedDates(AutoDateLocator):
    """Leaves out a 29th or 31st, whose label would touch that of the 1st."""

    def __call__(self) -> Any:
        ticks = np.asarray(super().__call__())  # type: ignore[no-untyped-call]
        if len(ticks) < 3:
            return ticks
        gaps = np.diff(ticks)
        return ticks[np.append(gaps > 0.8 * gaps.max(), True)]


def utc_times(times: pd.Index | pd.Series) -> np.ndarray:
    """Return times without their zone, which matplotlib would convert one by one."""
    return np.asarray(times.to_numpy(dtype="datetime64[us]"))


def time_axis(axes: Axes, zone: tzinfo = UTC) -> None:
    """Label the x axis with a few short dates."""
    few = axes.bbox.width / axes.figure.dpi < WIDE / 2
    locator = _SpacedDates(zone, minticks=2 if few else 3, maxticks=5 if few else 9)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    days = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S.%f"]
    firsts = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
    axes.xaxis.set_major_formatter(
        ConciseDateFormatter(  # type: ignore[no-untyped-call]
            locator, zone, days, zero_formats=firsts, show_offset=False
        )
    )


def line(
    axes: Axes, series: pd.Series, label: str = "", detail: float = 1, **style: Any
) -> Line2D:
    """Draw a time series, thinned by `decimate`. `style` goes to `Axes.plot`.

    A `detail` under 1 thins it further.
    """
    kept = decimate(series, round(detail * BUCKETS * width_of(axes) / WIDE))
    style.setdefault("markevery", 0.15)
    (drawn,) = axes.plot(
        utc_times(kept.index), kept.to_numpy(), label=plot_text(label), **style
    )
    time_axis(axes)
    return drawn


def curves(axes: Axes, named: Mapping[str, pd.Series]) -> None:
    """Draw many series, each in its own style, their markers at staggered times."""
    for place, (name, series) in enumerate(named.items()):
        style = PALETTE[place % len(PALETTE)]
        drawn = line(axes, series, name, 0.25, markersize=5.8, **style)
        marks = round(0.7 * width_of(axes))
        shares = (np.arange(marks) + (place * 0.382) % 1) / marks
        drawn.set_markevery((shares * np.size(drawn.get_xdata())).astype(int).tolist())


def name_ends(axes: Axes) -> None:
    """Write each curve's marker and name beside its end, none covering another."""
    low, high = axes.get_ylim()
    drawn = sorted(axes.get_lines(), key=lambda each: np.asarray(each.get_ydata())[-1])
    ends = np.array([np.asarray(each.get_ydata())[-1] for each in drawn])
    ends = (ends - low) / (high - low)
    steps = np.arange(len(drawn)) * _NAME_INCHES * axes.figure.dpi / axes.bbox.height
    # Halfway between pushing names up and pushing them down, and then inside the axes.
    up = np.maximum.accumulate(ends - steps)
    down = np.minimum.accumulate((ends - steps)[::-1])[::-1]
    places = np.clip((up + down) / 2, 0.01, 0.99 - steps[-1]) + steps
    width = width_of(axes)
    edge = 1 + 0.4 / width
    beside = offset_copy(axes.transAxes, axes.get_figure(root=True), x=0.09)
    for curve, end, place in zip(drawn, ends, places, strict=True):
        leader = Line2D([0.99, edge], [end, place])
        leader.update_from(curve)
        leader.set(transform=axes.transAxes, clip_on=False, markevery=[1], label="_")
        leader.set(linewidth=0.5, linestyle="-")
        axes.add_artist(leader)
        name = plot_text(plain_text(str(curve.get_label())), 13 if width < WIDE else 22)
        axes.text(edge, place, name, transform=beside, va="center")


def height_for(names: int, least: float) -> float:
    """Return the inches that a chart needs for `name_ends` to fit so many names."""
    return max(least, 1.4 * _NAME_INCHES * names)


def decimate(series: pd.Series, buckets: int = BUCKETS) -> pd.Series:
    """Keep the ends of a time series and the lowest and highest value of each bucket.

    A gap in time wide enough to see gets a NaN, so that no line is drawn across it.
    """
    return broken_at_gaps(series, extremes(series.to_numpy(dtype=float), buckets))
