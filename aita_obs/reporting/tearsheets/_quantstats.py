"""Quantstats, corrected and fitted to a phone. Only the worker imports this."""

import math
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import quantstats
from matplotlib.colors import to_hex
from matplotlib.dates import AutoDateLocator
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from aita_obs.reporting import charts

_TEMPLATE = Path(__file__).with_name("template.html")
_HEIGHT = 2.1
_ROLLING = ("rolling_beta", "rolling_volatility", "rolling_sharpe", "rolling_sortino")
# The days a chart needs before it shows more than empty axes or a single bar.
_LEAST_DAYS = {
    "returns": 2,
    "log_returns": 2,
    "daily_returns": 2,
    "drawdown": 2,
    "drawdowns_periods": 2,
    "distribution": 90,
    "histogram": 90,
    "yearly_returns": 90,
    # Twelve months in a row do not fit a phone, so the page has a grid of its own.
    "monthly_heatmap": math.inf,
}
_CHARTS = {name: getattr(quantstats.plots, name) for name in (*_LEAST_DAYS, *_ROLLING)}
# Its colour for the benchmark, which is faint on white.
_YELLOW = "#fedd78"


def prepare() -> None:
    """Mend the places where quantstats would print a wrong figure, or waste time."""
    stats: Any = quantstats.stats
    utils = quantstats.utils
    details, risk_of_ruin = stats.drawdown_details, stats.risk_of_ruin

    # It finds no drawdown in an account that is under water from first day to last,
    # which is what fees usually do. A level day before the first lets it see the fall.
    def drawdown_details(drawdown: Any) -> Any:
        eve = drawdown.index[:1] - pd.Timedelta(days=1)
        return details(drawdown.reindex(eve.append(drawdown.index), fill_value=0.0))

    stats.drawdown_details = drawdown_details
    # It prints this fraction with a per cent sign, so that certain ruin reads "1.0%".
    stats.risk_of_ruin = lambda *given, **named: 100 * risk_of_ruin(*given, **named)
    # It drops the sign, so that the more an account loses, the better it "recovers".
    # Its summed returns may also differ in sign from what the account made.
    stats.recovery_factor = lambda returns, *_, **__: (
        stats.comp(returns) / abs(stats.max_drawdown(returns)).replace(0, math.nan)
    )
    compare = stats.compare

    # One loss over a smaller one would read as a multiple of buy-and-hold's gain.
    def compare_years(*given: Any, **named: Any) -> Any:
        years = compare(*given, **named)
        return years.assign(
            Multiplier=years["Multiplier"].where(years["Benchmark"] > 0)
        )

    stats.compare = compare_years
    # It takes returns that are never negative and once above 100% for prices. No
    # argument stops that: `prepare_returns=False` does not reach every statistic.
    utils._prepare_returns = lambda data, *_, **__: data.copy()
    utils._looks_like_returns = lambda data: (
        True if data.ndim == 1 else dict.fromkeys(data.columns, True)
    )
    # `_draw` sets the dates and the margins, so doing it before is a third wasted.
    for name in ("autofmt_xdate", "tight_layout"):
        setattr(Figure, name, lambda *_, **__: None)


def render(job: dict[str, Any]) -> str:
    """Return the charts and tables for a job's daily returns, as template.html."""
    dates = pd.DatetimeIndex(job["dates"])
    returns = pd.Series(job["returns"], dates, float)
    benchmark = pd.Series(job["benchmark"], dates, float)
    half_year = math.ceil(job["periods"] / 2)
    least_days = _LEAST_DAYS | dict.fromkeys(_ROLLING, half_year + 1)
    # Its logarithmic axis is linear up to 200%, and so would repeat the first chart.
    if max((1 + days).cumprod().max() for days in (returns, benchmark)) <= 3:
        least_days["log_returns"] = math.inf
    for name, least in least_days.items():
        enough = len(dates) >= least
        draw = partial(_draw, _CHARTS[name]) if enough else lambda *_, **__: None
        setattr(quantstats.plots, name, draw)

    # Its regression on the benchmark raises where a series is constant.
    comparable = returns.nunique() > 1 and benchmark.nunique() > 1
    with tempfile.TemporaryDirectory() as folder, charts.chart_style():
        path = Path(folder) / "tearsheet.html"
        quantstats.reports.html(  # type: ignore[no-untyped-call]
            returns,
            benchmark if comparable else None,
            output=path,
            template_path=_TEMPLATE,
            periods_per_year=job["periods"],
            match_dates=False,
            benchmark_title="Buy-and-hold",
        )
        return path.read_text(encoding="utf-8")


def _draw(chart: Any, *series: Any, savefig: dict[str, Any], **options: Any) -> None:
    """Stand in for `chart`: draw it as wide as a phone, under a title that wraps."""
    options["figsize"] = (charts.NARROW, _HEIGHT)
    figure = chart(*series, **options)
    (axes,), title = figure.axes, figure.get_suptitle()
    figure.suptitle("", visible=False, in_layout=False)
    if isinstance(axes.xaxis.get_major_locator(), AutoDateLocator):
        charts.time_axis(axes)
    elif chart is _CHARTS["histogram"]:
        axes.xaxis.set_major_locator(MaxNLocator(5))
    elif chart is _CHARTS["yearly_returns"]:
        _label_years(axes, series[0].index[0].year)
    # Its own ticks change with the margins, after those were fitted to them.
    if axes.get_yscale() == "linear":
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    # Its own per cents are whole numbers, so that a calm run's all read "0%".
    if axes.yaxis.get_major_formatter()(1, 0).endswith("%"):
        axes.yaxis.set_major_formatter(
            lambda y, _: f"{charts.tick_text(100 * y, digits=3)}%"
        )
    _restyle(axes)
    for text in figure.findobj(Text):
        text.set(fontsize=8.5, fontfamily="DejaVu Sans")
    drawing = f'<div class="chart" role="img" aria-label="{title}">{charts.svg(figure)}'
    savefig["fname"].write(f"<h3>{title}</h3>{drawing}</div>".encode())


def _label_years(axes: Any, first: int) -> None:
    """With pandas 3.1, quantstats puts each year's name under the year before."""
    places = [round(bar.get_center()[0]) for bar in axes.containers[0]]
    step = math.ceil(len(places) / 6)
    axes.set_xticks(places[::step], range(first, first + len(places), step), rotation=0)
    axes.set_xlim(places[0] - 0.5, places[-1] + 0.5)
    axes.minorticks_off()


def _restyle(axes: Any) -> None:
    """Make faint lines plain to see, and move the legend off the data."""
    for line in axes.get_lines():
        line.set_linewidth(max(1.0, min(line.get_linewidth(), 1.3)))
        if to_hex(line.get_color()) == _YELLOW:
            line.set_color(charts.ORANGE)
    if legend := axes.get_legend():
        handles, labels = axes.get_legend_handles_labels()
        labels = labels or [text.get_text() for text in legend.get_texts()]
        axes.legend(
            handles or legend.legend_handles,
            labels,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=3,
            borderpad=0,
            columnspacing=1,
            handlelength=1.2,
        )
