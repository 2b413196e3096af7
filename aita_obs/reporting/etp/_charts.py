"""The figures of the ETP study. Each takes its width in inches last."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from aita_obs.reporting.charts import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PALETTE,
    RED,
    SLATE,
    WIDE,
    chart_style,
    headed,
    name_rows,
    new_figure,
    plot_text,
    tick_text,
    time_axis,
    utc_times,
)
from aita_obs.reporting.etp._view import TARGETS, EtpView
from aita_obs.reporting.text import show

_PALE = "#c5d3e8"
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_RANKED = 20
_MOMENTUM_BARS = 5


def plot_study(study: EtpView) -> Figure:
    with chart_style():
        figure = aucs(study, WIDE)
        figure.set_figheight(figure.get_figheight() + 0.7)
        keys = {x.get_label(): x for axes in figure.axes for x in axes.get_lines()}
        named = [x for label, x in keys.items() if not str(label).startswith("_")]
        figure.legend(handles=named, loc="outside right center")
        headed(figure, f"{study.title}: AUC one bar ahead", study.caveats)
    return figure


def _panels(
    titles: Sequence[str], width: float, height: float = 2.0, across: int = 2
) -> tuple[Figure, list[Axes]]:
    """Return a titled panel for each: `across` to a row, or one on a phone."""
    across = min(len(titles), across if width >= WIDE else 1)
    heights = [height] * -(-len(titles) // across)
    figure, panels = new_figure(*heights, width=width, across=across)
    for spare in panels[len(titles) :]:
        spare.remove()
    for axes, title in zip(panels, titles, strict=False):
        axes.set_title(plot_text(title, 34), fontweight="normal", fontsize=8.5)
    return figure, panels[: len(titles)]


def _by_instrument(
    rows: pd.DataFrame, width: float
) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    groups = dict(list(rows.groupby("instrument", sort=False)))
    figure, panels = _panels(list(groups), width)
    return figure, zip(panels, groups.values(), strict=True)


def _volume_behind(axes: Axes, at: np.ndarray, volume: pd.Series, width: Any) -> None:
    """Draw bars on an axis of their own, at the right."""
    if volume.notna().any():
        behind = axes.twinx()
        behind.bar(at, volume, width, color=_PALE)
        behind.tick_params(length=0, labelcolor=SLATE)
        behind.grid(visible=False)
        behind.yaxis.set_major_locator(MaxNLocator(4))
        behind.yaxis.set_major_formatter(FuncFormatter(tick_text))
        axes.set_zorder(1)
        axes.patch.set_visible(False)
        axes.grid(visible=False)


def _bars_across(
    values: pd.Series, texts: Sequence[str], colours: Sequence[str], width: float
) -> Figure:
    figure, (axes,) = new_figure(0.2 + 0.3 * len(values), width=width)
    drawn = axes.barh(range(len(values)), values, 0.7, color=colours)
    axes.bar_label(drawn, list(texts), padding=4)
    name_rows(axes, values.index)
    axes.set_xlim(0, 1.3 * values.max() or 1)
    axes.grid(visible=False)
    axes.xaxis.set_visible(False)
    axes.spines["bottom"].set_visible(False)
    return figure


def venues(rows: pd.DataFrame, width: float) -> Figure:
    shares = rows.set_index("venue")["share_pct"].head(_RANKED)
    return _bars_across(
        shares, [f"{x:.1f}%" for x in shares], [BLUE] * len(shares), width
    )


def ranking(rows: pd.DataFrame, width: float) -> Figure:
    top = rows.dropna(subset="value").head(_RANKED).set_index("instrument")
    colours = [BLUE if chosen else _PALE for chosen in top["selected"]]
    return _bars_across(
        top["value"], [tick_text(x, digits=4) for x in top["value"]], colours, width
    )


def weekly(rows: pd.DataFrame, width: float) -> Figure:
    figure, panels = _by_instrument(rows.reindex(columns=[*{*rows, "volume"}]), width)
    for axes, own in panels:
        weeks = utc_times(own["week"])
        axes.plot(weeks, own["close"], marker=".", color=BLUE, label="last close")
        _volume_behind(axes, weeks, own["volume"], np.timedelta64(5, "D"))
        time_axis(axes)
    return figure


def tails(rows: pd.DataFrame, width: float) -> Figure:
    figure, panels = _by_instrument(rows, width)
    for axes, own in panels:
        fits = own.groupby("distribution", sort=False)
        for (name, fit), style in zip(fits, PALETTE, strict=False):
            # The non-central t often lies right on top of Student's.
            marks = 0.03 * len(axes.lines), 0.2
            axes.loglog(
                fit["size_pct"], fit["fitted"], label=name, markevery=marks, **style
            )
        seen = own.drop_duplicates("size_pct")
        axes.plot(
            seen["size_pct"], seen["empirical"], ".", ms=3, color=INK, label="sample"
        )
        few = seen["size_pct"].max() < 300 * seen["size_pct"].min()
        axes.set_ylim(seen["empirical"].min() / 30, 1)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if few else (1,)))
        axes.yaxis.set_major_locator(LogLocator(numticks=5))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_minor_locator(NullLocator())
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    return figure


def matrices(
    rows: pd.DataFrame, by: str, value: str, names: Sequence[str], width: float
) -> Figure:
    """Draw a symmetric heat map of `first` against `second` for each group."""
    groups = dict(list(rows.groupby(by, sort=False)))
    names = [x for x in names if x in {*rows["first"], *rows["second"]}]
    height, across = 0.7 + 0.3 * len(names), 2 if len(names) < 6 else 1
    figure, panels = _panels(list(groups), width, height, across)
    labels = [plot_text(name, 13) for name in names]
    longest = min(max(map(len, names)), 13)
    # The characters that a cell has room for.
    room = (panels[0].bbox.width / figure.dpi / 0.06 - longest - 4) / len(names)
    for axes, own in zip(panels, groups.values(), strict=True):
        half = own.pivot(index="first", columns="second", values=value)
        half = half.reindex(index=names, columns=names)
        cells = half.fillna(half.T).to_numpy(dtype=float)
        axes.pcolormesh(cells, cmap="RdBu", vmin=-1.3, vmax=1.3, edgecolors="w")
        for (row, column), cell in np.ndenumerate(cells):
            if np.isfinite(cell) and room >= 4:
                colour = "w" if abs(cell) > 0.7 else INK
                axes.text(
                    column + 0.5,
                    row + 0.5,
                    show(cell, ".3f" if room >= 6 else ".2f"),
                    color=colour,
                    ha="center",
                    va="center",
                )
        places = np.arange(len(names)) + 0.5
        # Numbers stand for names that would not fit side by side.
        crowded = longest >= room
        numbers = [str(at + 1) for at in range(len(names))]
        axes.set_xticks(places, numbers if crowded else labels)
        axes.set_yticks(
            places,
            [f"{x} {at}" for x, at in zip(labels, numbers, strict=True)]
            if crowded
            else labels,
        )
        axes.invert_yaxis()
        axes.grid(visible=False)
    return figure


def intraday(rows: pd.DataFrame, width: float) -> Figure:
    figure, panels = _by_instrument(
        rows.reindex(columns=[*{*rows, "mean_volume"}]), width
    )
    for axes, own in panels:
        label = "standard deviation of returns, %"
        axes.plot(own["hour"], own["std_pct"], marker=".", color=BLUE, label=label)
        axes.set_ylim(bottom=0)
        _volume_behind(axes, own["hour"].to_numpy(), own["mean_volume"], 0.8)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    return figure


def episodes(rows: pd.DataFrame, recovery_bars: int, width: float) -> Figure:
    groups = [own for _, own in rows.groupby("target", sort=False)]
    centres = [own[own["offset"] == 0].iloc[0] for own in groups]
    figure, panels = _panels(
        [f"{x['target']} on {x['instrument']}" for x in centres], width
    )
    for axes, own, centre in zip(panels, groups, centres, strict=True):
        axes.set_xlabel(f"Bars from {show(centre['time'])} UTC")
        at, marked = own["offset"], own[own["anomaly"]]
        axes.plot(at, own["value_pct"], color=BLUE, label="return, or CV's residual, %")
        for sign in (1, -1) if centre["target"] == "CV" else (1,):
            axes.plot(
                at, sign * own["threshold_pct"], "--", color=GREY, label="threshold"
            )
        axes.plot(
            marked["offset"], marked["value_pct"], "o", ms=4, color=RED, label="anomaly"
        )
        if centre["target"] == "NR":
            axes.axvspan(0.5, recovery_bars + 0.5, color=RED, alpha=0.12, lw=0)
        if centre["target"] == "MR":
            axes.axvspan(-_MOMENTUM_BARS - 0.5, -0.5, color=GREEN, alpha=0.15, lw=0)
    return figure


def rates(rows: pd.DataFrame, by: str, width: float) -> Figure:
    """Draw each definition's rate by "hour" or by "weekday"."""
    figure, panels = _by_instrument(rows[rows["target"] != "ANY"], width)
    for axes, own in panels:
        at = own[by] if by == "hour" else own[by].map(_WEEKDAYS.index)
        for target, style in zip(TARGETS, PALETTE, strict=False):
            if (kept := own["target"] == target).any():
                axes.plot(
                    at[kept], own["rate_pct"][kept], label=target, ms=3.5, **style
                )
        axes.set_ylim(bottom=0)
        if by == "hour":
            axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        else:
            axes.set_xticks(at.unique(), own[by].unique())
    return figure


def aucs(study: EtpView, width: float) -> Figure:
    rows = study.forecasts() if len(study.forecasts()) else study.tables["forecasts"]
    targets = [each for each in TARGETS if each in set(rows["target"])]
    classifiers = list(rows["classifier"].unique())
    figure, panels = _by_instrument(rows, width)
    for axes, own in panels:
        place = own["target"].map(targets.index)
        for at, (name, style) in enumerate(zip(classifiers, PALETTE, strict=False)):
            fits = own[own["classifier"] == name]
            x = place[fits.index] + 0.16 * (at - (len(classifiers) - 1) / 2)
            axes.vlines(x, fits["auc_low"], fits["auc_high"], color=style["color"])
            axes.plot(x, fits["auc"], style["marker"], color=style["color"], label=name)
        for x, level in own["volatility_auc"].groupby(place).first().items():
            axes.plot(
                [x - 0.38, x + 0.38],
                [level] * 2,
                "--",
                color=INK,
                label="volatility alone",
            )
        axes.axhline(0.5, color=GREY, linewidth=0.8)
        axes.set_xticks(range(len(targets)), targets)
        axes.set(
            xlim=(-0.5, len(targets) - 0.5), ylim=(min(0.45, rows["auc_low"].min()), 1)
        )
    return figure
