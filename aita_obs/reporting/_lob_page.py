"""The page of the order-book study."""

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from aita_obs.reporting._figures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    chart_style,
    figure_html,
    line,
    new_figure,
    plot_text,
    time_axis,
    utc_times,
)
from aita_obs.reporting._html import bullets, page, paragraph, section, table
from aita_obs.reporting._lob import GAIN_FORMATS, PUBLISHED, Study, gains
from aita_obs.reporting._report import inputs
from aita_obs.reporting._tables import span
from aita_obs.reporting._text import count, show

_CANDLES = 80
_GROUPS = {2: "statistical models", 3: "machine-learning models"}


def study_page(study: Study) -> Markup:
    """Return the study's whole report."""
    causal = study.main["causal"]
    with chart_style():
        sections = [
            section(
                "",
                *(paragraph(sentence, lead=True) for sentence in study.takeaways),
                table(gains(study), GAIN_FORMATS),
                bullets([study.charged, *study.caveats.values(), *study.notes]),
            ),
            _detection(study),
            *(_results(study, number) for number in _GROUPS if _group(study, number)),
            _book(study),
            section("Figure 1: candlesticks", _candles(study.bars)),
            section("Figure 2: imbalance and momentum", *_pressure(study)),
            *(_equity(study, number) for number in _GROUPS if _group(study, number)),
            section(
                "Figure 5: profit per trade",
                figure_html(
                    profit_per_trade(study),
                    "Before costs, in the quote currency.",
                    dense=True,
                ),
            ),
            section(
                "Figure 6: total costs",
                figure_html(
                    _side_by_side({s: t["costs"] for s, t in study.figures().items()}),
                    "The paper gives no numbers for its fees: those shown are its "
                    "0.08% once a trade on its first stake.",
                    dense=True,
                ),
            ),
            inputs(causal.baseline, causal.runs[0].features),
        ]
    return page(
        study.title, sections, subtitle=span(causal.baseline), badges=study.caveats
    )


def profit_per_trade(study: Study) -> Figure:
    figures = study.figures().items()
    return _side_by_side({s: t["gross_profit"] / t["trades"] for s, t in figures})


def _group(study: Study, number: int) -> list[str]:
    """Return the models of the paper's Table 2 or 3; others join the second."""
    tables = study.published["table"]
    return [name for name in study.models if tables.get(name, 3) == number]


def _detection(study: Study) -> Markup:
    aucs = study.detection.loc[study.models].rename(
        columns=lambda k: k.replace("_", " ")
    )
    claims = study.published["claim"].reindex(aucs.index).fillna("none")
    return section(
        "Table 1, put to the test",
        paragraph(
            "ROC AUC of each detector on each kind of anomaly planted in a simulated "
            "market, against the bars with none, fitted on the whole sample. 0.5 is "
            "chance. It shows what each can find, not what real markets hold."
        ),
        table(aucs.assign(**{"The paper's claim": claims})),
    )


def _results(study: Study, number: int) -> Markup:
    columns = {}
    for source, figures in study.figures().items():
        sides = zip(figures["long_trades"], figures["short_trades"], strict=True)
        columns[f"Long / short, {source}"] = [
            f"{show(long, ',.0f')} / {show(short, ',.0f')}" for long, short in sides
        ]
        columns[f"Profit, {source}"] = [
            show(p, "+,.2f") for p in figures["gross_profit"]
        ]
        columns[f"Gain %, {source}"] = [show(g, "+,.2f") for g in figures["gain_pct"]]
    held = [f"{show(study.published_buy_and_hold, '+,.2f')} {PUBLISHED}"] + [
        f"{show(runs.baseline.summary['buy_hold_profit'], '+,.2f')} under {protocol}"
        for protocol, runs in study.main.items()
    ]
    return section(
        f"Table {number}: {_GROUPS[number]}",
        table(pd.DataFrame(columns, study.models).loc[_group(study, number)]),
        paragraph(f"Profits are before costs. Buy-and-hold: {', '.join(held)}."),
    )


def _book(study: Study) -> Markup:
    title = "What the book adds"
    if len(study.comparisons) == len(study.main):
        return section(
            title, paragraph("The data has no order book, so this is not known.")
        )
    columns = {
        f"{protocol}, {features}": [
            f"{show(edge, '+,.2f')} ± {show(1.96 * error)}"
            for edge, error in runs.table.loc[
                study.models, ["edge_bps", "edge_se_bps"]
            ].to_numpy()
        ]
        for (protocol, features), runs in study.comparisons.items()
    }
    return section(
        title,
        paragraph(
            "Edge in bps a trade, with its 95% interval, on each set of features."
        ),
        table(pd.DataFrame(columns, study.models)),
    )


def _candles(bars: pd.DataFrame) -> Markup:
    if lacking := [name for name in ("open", "high", "low") if name not in bars]:
        return paragraph(f"The data lacks {' and '.join(lacking)}.")
    widest = int((bars["high"] / bars["low"]).argmax())
    shown = bars.iloc[max(0, widest - _CANDLES // 2) :][:_CANDLES]
    times, colours = (
        utc_times(shown.index),
        np.where(shown["close"] < shown["open"], RED, GREEN),
    )
    figure, (axes,) = new_figure(2.8)
    axes.vlines(
        times, shown["low"], shown["high"], colors=colours.tolist(), linewidth=0.8
    )
    axes.vlines(
        times, shown["open"], shown["close"], colors=colours.tolist(), linewidth=4.5
    )
    time_axis(axes)
    return figure_html(
        figure, f"Around the widest bar, {show(bars.index[widest])} UTC."
    )


def _pressure(study: Study) -> list[Markup]:
    bars = study.bars
    window = study.main["causal"].baseline.settings["momentum_bars"]
    series = {
        f"Momentum over {count(window, 'bar')}, bps": 1e4
        * bars["close"].pct_change(window)
    }
    parts = []
    if "imbalance" in bars:
        series = {"Bid/ask imbalance": bars["imbalance"], **series}
    else:
        parts.append(paragraph("The data lacks imbalance, which needs an order book."))
    for label, values in series.items():
        figure, (axes,) = new_figure(2)
        line(axes, values, label, color=BLUE, linewidth=0.5)
        parts.append(figure_html(figure))
    return parts


def _equity(study: Study, number: int) -> Markup:
    charts = []
    for protocol, runs in study.main.items():
        figure, (axes,) = new_figure(3.2)
        curves = {run.summary["model"]: run.curves["gross_equity"] for run in runs.runs}
        for place, name in enumerate(_group(study, number)):
            if name in curves:
                line(axes, curves[name], name, **PALETTE[place % len(PALETTE)])
        daily = (
            runs.baseline.curves["benchmark"]
            .groupby(runs.baseline.curves.index.date)
            .tail(1)
        )
        line(axes, daily, "Buy-and-hold, daily", color="black", linestyle=":")
        charts.append(figure_html(figure, f"Equity before costs, under {protocol}."))
    return section(f"Figure {number + 1}: {_GROUPS[number]}", *charts)


def _side_by_side(values: dict[str, pd.Series]) -> Figure:
    """Draw a bar for each model and source."""
    with chart_style():
        figure, (axes,) = new_figure(3)
        sources = zip(
            values.items(), (GREY, ORANGE, BLUE), (-0.27, 0, 0.27), strict=True
        )
        for (source, heights), colour, shift in sources:
            places = np.arange(len(heights))
            axes.bar(places + shift, heights, 0.26, color=colour)
            axes.plot([], [], "s", color=colour, label=source)
        axes.set_xticks(places, [plot_text(name[:12]) for name in heights.index])
        axes.axhline(0, color=GREY, linewidth=0.8)
    return figure
