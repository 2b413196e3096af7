"""The figures of the ETP study. Each is drawn inside `chart_style`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from aita_obs.reporting._etp import TARGETS, Study
from aita_obs.reporting._figures import (
    BLUE,
    GREEN,
    GREY,
    PALETTE,
    RED,
    new_figure,
    plot_text,
    time_axis,
    utc_times,
)
from aita_obs.reporting._text import show

_INK, _PALE = "#1c2430", "#c5d3e8"
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_RANKED = 20
_MOMENTUM_BARS = 5


def _panels(
    titles: Sequence[str], height: float = 2.3, across: int = 2
) -> tuple[Figure, list[Axes]]:
    """Return a titled panel for each, `across` to a row."""
    across = min(len(titles), across)
    down = -(-len(titles) // across)
    figure, _ = new_figure(height * down)
    figure.clear()
    panels = [figure.add_subplot(down, across, at + 1) for at in range(len(titles))]
    inch = 1 / (height * down)
    figure.subplots_adjust(0.085, 0.35 * inch, 0.925, 1 - 0.3 * inch, 0.33, 0.42)
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(_label(title, 48), fontsize=9.5)
        axes.set_axisbelow(True)
        axes.grid(axis="y", color="#e9ecf1", linewidth=0.8)
        axes.tick_params(color="#aab3c0", labelcolor="#566173")
        axes.tick_params(axis="y", length=0)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_formatter(FuncFormatter(abridged))
    return figure, panels


def _by_instrument(
    rows: pd.DataFrame,
) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    groups = dict(list(rows.groupby("instrument", sort=False)))
    figure, panels = _panels(list(groups))
    return figure, zip(panels, groups.values(), strict=True)


def _label(name: str, most: int = 22) -> str:
    return plot_text(name if len(name) <= most else f"{name[: most - 1]}…")


def abridged(value: float, _: int | None = None) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e4, "k")):
        if abs(value) >= size:
            return f"{value / (1e3 if suffix == 'k' else size):.4g}{suffix}"
    return f"{value:.5g}"


def _volume_behind(axes: Axes, at: np.ndarray, volume: pd.Series, width: Any) -> None:
    """Draw bars on an axis of their own, at the right."""
    if volume.notna().any():
        behind = axes.twinx()
        behind.bar(at, volume, width, color=_PALE)
        behind.tick_params(length=0, labelcolor=GREY)
        behind.yaxis.set_major_locator(MaxNLocator(4))
        behind.yaxis.set_major_formatter(FuncFormatter(abridged))
        axes.set_zorder(1)
        axes.patch.set_visible(False)
        axes.grid(visible=False)


def _bars_across(
    values: pd.Series, texts: Sequence[str], colours: Sequence[str]
) -> Figure:
    figure, (axes,) = new_figure(0.5 + 0.28 * len(values))
    figure.subplots_adjust(left=0.2, right=0.9, bottom=0.02)
    drawn = axes.barh(range(len(values)), values, 0.7, color=colours)
    axes.bar_label(drawn, list(texts), padding=4)
    axes.set_yticks(range(len(values)), [_label(name) for name in values.index])
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.xaxis.set_visible(False)
    axes.spines["bottom"].set_visible(False)
    return figure


def venues(rows: pd.DataFrame) -> Figure:
    shares = rows.set_index("venue")["share_pct"].head(_RANKED)
    return _bars_across(shares, [f"{x:.1f}%" for x in shares], [BLUE] * len(shares))


def ranking(rows: pd.DataFrame) -> Figure:
    top = rows.dropna(subset="value").head(_RANKED).set_index("instrument")
    colours = [BLUE if chosen else _PALE for chosen in top["selected"]]
    return _bars_across(top["value"], [abridged(x) for x in top["value"]], colours)


def weekly(rows: pd.DataFrame) -> Figure:
    figure, panels = _by_instrument(rows.reindex(columns=[*{*rows, "volume"}]))
    for axes, own in panels:
        weeks = utc_times(own["week"])
        axes.plot(weeks, own["close"], marker=".", color=BLUE, label="last close")
        _volume_behind(axes, weeks, own["volume"], np.timedelta64(5, "D"))
        ticks = own["week"].iloc[:: -(-len(own) // 5)]
        time_axis(axes)
        axes.set_xticks(utc_times(ticks), [f"{week:%d %b %y}" for week in ticks])
    return figure


def tails(rows: pd.DataFrame) -> Figure:
    figure, panels = _by_instrument(rows)
    for axes, own in panels:
        fits = own.groupby("distribution", sort=False)
        for (name, fit), style in zip(fits, PALETTE, strict=False):
            # The non-central t often lies right on top of Student's.
            dashes = {"linestyle": "--" if name == "non-central t" else "-"}
            axes.loglog(fit["size_pct"], fit["fitted"], label=name, **(style | dashes))
        seen = own.drop_duplicates("size_pct")
        axes.plot(
            seen["size_pct"], seen["empirical"], ".", ms=3, color=_INK, label="sample"
        )
        axes.set_ylim(seen["empirical"].min() / 30, 1)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_locator(LogLocator(numticks=5))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_minor_locator(NullLocator())
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    return figure


def matrices(rows: pd.DataFrame, by: str, value: str, names: Sequence[str]) -> Figure:
    """Draw a symmetric heat map of `first` against `second` for each group."""
    groups = dict(list(rows.groupby(by, sort=False)))
    names = [x for x in names if x in {*rows["first"], *rows["second"]}]
    figure, panels = _panels(
        list(groups), 1.1 + 0.36 * len(names), 2 if len(names) < 7 else 1
    )
    longest = min(max(map(len, names)), 14)
    figure.subplots_adjust(
        left=0.04 + 0.008 * longest, right=0.99, wspace=0.1 + 0.02 * longest
    )
    labels = [_label(name, 14) for name in names]
    for axes, own in zip(panels, groups.values(), strict=True):
        half = own.pivot(index="first", columns="second", values=value)
        half = half.reindex(index=names, columns=names)
        cells = half.fillna(half.T).to_numpy(dtype=float)
        axes.pcolormesh(cells, cmap="RdBu", vmin=-1.3, vmax=1.3, edgecolors="w")
        for (row, column), cell in np.ndenumerate(cells):
            if np.isfinite(cell):
                colour = "w" if abs(cell) > 0.7 else _INK
                axes.text(
                    column + 0.5,
                    row + 0.5,
                    show(cell, ".3f"),
                    color=colour,
                    ha="center",
                    va="center",
                )
        places = np.arange(len(names)) + 0.5
        # Numbers stand for names that would not fit side by side.
        crowded = longest * len(names) > 48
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


def intraday(rows: pd.DataFrame) -> Figure:
    figure, panels = _by_instrument(rows.reindex(columns=[*{*rows, "mean_volume"}]))
    for axes, own in panels:
        label = "standard deviation of returns, %"
        axes.plot(own["hour"], own["std_pct"], marker=".", color=BLUE, label=label)
        axes.set_ylim(bottom=0)
        _volume_behind(axes, own["hour"].to_numpy(), own["mean_volume"], 0.8)
        axes.xaxis.set_major_locator(MaxNLocator(9, integer=True))
    return figure


def episodes(rows: pd.DataFrame, recovery_bars: int) -> Figure:
    groups = [own for _, own in rows.groupby("target", sort=False)]
    centres = [own[own["offset"] == 0].iloc[0] for own in groups]
    figure, panels = _panels(
        [f"{x['target']}: {show(x['time'])} UTC, {x['instrument']}" for x in centres]
    )
    for axes, own, centre in zip(panels, groups, centres, strict=True):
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


def rates(rows: pd.DataFrame, by: str) -> Figure:
    """Draw each definition's rate by "hour" or by "weekday"."""
    figure, panels = _by_instrument(rows[rows["target"] != "ANY"])
    for axes, own in panels:
        at = own[by] if by == "hour" else own[by].map(_WEEKDAYS.index)
        for target, style in zip(TARGETS, PALETTE, strict=False):
            if (kept := own["target"] == target).any():
                axes.plot(
                    at[kept], own["rate_pct"][kept], marker=".", label=target, **style
                )
        axes.set_ylim(bottom=0)
        if by == "hour":
            axes.xaxis.set_major_locator(MaxNLocator(9, integer=True))
        else:
            axes.set_xticks(at.unique(), own[by].unique())
    return figure


def aucs(study: Study) -> Figure:
    rows = study.forecasts() if len(study.forecasts()) else study.tables["forecasts"]
    targets = [each for each in TARGETS if each in set(rows["target"])]
    classifiers = list(rows["classifier"].unique())
    figure, panels = _by_instrument(rows)
    for axes, own in panels:
        place = own["target"].map(targets.index)
        for at, (name, style) in enumerate(zip(classifiers, PALETTE, strict=False)):
            fits = own[own["classifier"] == name]
            x = place[fits.index] + 0.16 * (at - (len(classifiers) - 1) / 2)
            axes.vlines(x, fits["auc_low"], fits["auc_high"], color=style["color"])
            axes.plot(x, fits["auc"], "o", ms=3.5, color=style["color"], label=name)
        for x, level in own["volatility_auc"].groupby(place).first().items():
            axes.plot(
                [x - 0.38, x + 0.38],
                [level] * 2,
                "--",
                color=_INK,
                label="volatility alone",
            )
        axes.axhline(0.5, color=GREY, linewidth=0.8)
        axes.set_xticks(range(len(targets)), targets)
        axes.set(
            xlim=(-0.5, len(targets) - 0.5), ylim=(min(0.45, rows["auc_low"].min()), 1)
        )
    if study.simulated:
        figure.text(0.995, 0.995, "simulated", color=GREY, ha="right", va="top")
    return figure
