"""The page of the order-book study."""

from functools import partial

import pandas as pd
from markupsafe import Markup

from aita_obs.core import counted
from aita_obs.reporting.backtest import EDGE_KEY
from aita_obs.reporting.backtest.sections import inputs
from aita_obs.reporting.charts import BLUE, chart, height_for, line
from aita_obs.reporting.lob import _charts
from aita_obs.reporting.lob._view import GAIN_FORMATS, PUBLISHED, LobView
from aita_obs.reporting.pages import bullets, lead, page, paragraph, section, table
from aita_obs.reporting.text import show, span_text

_CANDLES = 80
_KEY = (
    "The paper's protocol sees the whole sample at once; the causal one sees only "
    "earlier bars, as a trader would."
)
_GROUPS = {2: "statistical models", 3: "machine-learning models"}


def study_page(study: LobView) -> Markup:
    causal = study.main["causal"]
    groups = [number for number in _GROUPS if _group(study, number)]
    sections = [
        section(
            "",
            lead(*study.takeaways, key=f"{_KEY} {EDGE_KEY}"),
            table(study.gains, GAIN_FORMATS),
            bullets(study.remarks.sentences),
        ),
        _detection(study),
        *(_results(study, number) for number in groups),
        _book(study),
        section("Figure 1: candlesticks", _candles(study.bars)),
        section("Figure 2: imbalance and momentum", *_pressure(study)),
        *(_equity(study, number) for number in groups),
        _by_source(
            study,
            "Figure 5: profit per trade",
            _charts.profit_per_trade(study),
            "Before costs, in the quote currency.",
        ),
        _by_source(
            study,
            "Figure 6: total costs",
            {source: rows["costs"] for source, rows in study.figures().items()},
            "The paper gives no numbers for its fees: those shown are its 0.08% once a "
            "trade on its first stake.",
        ),
        inputs(causal.baseline, causal.runs[0].features),
    ]
    subtitle = span_text(causal.baseline.summary)
    return page(study.title, sections, subtitle=subtitle, badges=study.caveats)


def _group(study: LobView, number: int) -> list[str]:
    """Return the models of the paper's Table 2 or 3; others join the second."""
    tables = study.published["table"]
    return [name for name in study.models if tables.get(name, 3) == number]


def _detection(study: LobView) -> Markup:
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


def _results(study: LobView, number: int) -> Markup:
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
        paragraph(
            f"Profits are before costs. Buy-and-hold: {', '.join(held)}, where it "
            "pays them."
        ),
    )


def _book(study: LobView) -> Markup:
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
    caption = f"Around the widest bar, {show(bars.index[widest])} UTC."
    return chart(partial(_charts.draw_candles, bars=shown), 2.5, caption)


def _pressure(study: LobView) -> list[Markup]:
    bars = study.bars
    window = study.main["causal"].baseline.settings["momentum_bars"]
    series = {
        f"Momentum over {counted(window, 'bar')}, bps": 1e4
        * bars["close"].pct_change(window)
    }
    parts = []
    if "imbalance" in bars:
        series = {"Bid/ask imbalance": bars["imbalance"], **series}
    else:
        parts.append(paragraph("The data lacks imbalance, which needs an order book."))
    for label, values in series.items():
        draw = partial(line, series=values, label=label, color=BLUE, linewidth=0.5)
        parts.append(chart(draw, 1.7))
    return parts


def _equity(study: LobView, number: int) -> Markup:
    models = _group(study, number)
    charts = (
        chart(
            partial(_charts.draw_equity, runs=runs, models=models),
            height_for(len(models) + 1, 2.8),
            f"Equity before costs, under {protocol}. Buy-and-hold is marked daily"
            f"{', and pays its costs' if protocol == 'causal' else ''}.",
        )
        for protocol, runs in study.main.items()
    )
    return section(f"Figure {number + 1}: {_GROUPS[number]}", *charts)


def _by_source(
    study: LobView, title: str, values: dict[str, pd.Series], caption: str
) -> Markup:
    draw = partial(_charts.draw_sources, values=values)
    return section(title, chart(draw, _charts.sources_height(study), caption))
