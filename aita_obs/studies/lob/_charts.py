"""The charts of the order-book study."""

from collections.abc import Mapping, Sequence

import pandas as pd

from aita_obs.core import BPS, counted
from aita_obs.market import PRICES
from aita_obs.reporting.document import (
    BLUE,
    GREY,
    ORANGE,
    SILVER,
    Bars,
    Block,
    Candles,
    Chart,
    Line,
    Mark,
    Panel,
    Paragraph,
    Rule,
    show,
)
from aita_obs.studies.lob._data import LobData

_CANDLES = 80


def profit_per_trade(study: LobData) -> Chart:
    figures = study.figures().items()
    values = {source: rows["gross_profit"] / rows["trades"] for source, rows in figures}
    return _by_source("Profit per trade before costs, in the quote currency", values)


def total_costs(study: LobData) -> Chart:
    return _by_source(
        "Costs, in the quote currency",
        {source: rows["costs"] for source, rows in study.figures().items()},
        "No numbers were published for the fees: those shown are the paper's 0.08% "
        "once a trade on its first stake.",
    )


def _by_source(title: str, values: Mapping[str, pd.Series], caption: str = "") -> Chart:
    colours = zip(values.items(), (SILVER, ORANGE, BLUE), strict=True)
    bars = [Bars(source, lengths, colour) for (source, lengths), colour in colours]
    return Chart([Panel(title, [Rule("", 0), *bars])], caption)


def candles(study: LobData) -> Block:
    bars = _traded(study)
    if lacking := [name for name in PRICES if name not in bars]:
        return Paragraph(f"The data lacks {' and '.join(lacking)}.")
    widest = int((bars["high"] / bars["low"]).argmax())
    shown = bars.iloc[max(0, widest - _CANDLES // 2) :][:_CANDLES]
    price = Candles("", shown[list(PRICES)])
    caption = f"Around the widest bar, {show(bars.index[widest])}."
    return Chart([Panel("Price", [price], height=2.6)], caption)


def pressure(study: LobData) -> Chart:
    bars, window = _traded(study), study.settings.momentum_bars
    momentum = bars["close"].pct_change(window) / BPS
    series = {f"Momentum over {counted(window, 'bar')}, bps": momentum}
    caption = "The data lacks imbalance, which needs an order book."
    if "imbalance" in bars:
        series, caption = {"Bid/ask imbalance": bars["imbalance"], **series}, ""
    panels = [
        Panel(title, [Line("", values, BLUE, width=0.7)], height=1.7)
        for title, values in series.items()
    ]
    return Chart(panels, caption)


def equity(study: LobData, models: Sequence[str]) -> Chart:
    panels = []
    for protocol, runs in study.main.items():
        marks: list[Mark] = [
            Line(name, runs.gross_equity[name])
            for name in models
            if name in runs.gross_equity
        ]
        marks.append(Line("Buy-and-hold", runs.benchmark, GREY, width=0.7))
        title = f"Equity before costs, {protocol} protocol"
        panels.append(Panel(title, marks, height=2.8))
    return Chart(panels, "Under the causal protocol, buy-and-hold pays its costs.")


def _traded(study: LobData) -> pd.DataFrame:
    run = next(iter(study.main.values()))
    index = run.bars.index.tz_convert(run.benchmark.index.tz)
    return pd.DataFrame(dict(run.bars.columns), index, copy=False)
