"""The page and the chart of a forecast."""

from functools import partial

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aita_obs.reporting import charts
from aita_obs.reporting.charts import BLUE, INK, RED
from aita_obs.reporting.forecast._view import (
    ALARM_FORMATS,
    AUC_KEY,
    MEANINGS,
    ForecastView,
)
from aita_obs.reporting.pages import (
    bullets,
    facts,
    lead,
    page,
    paragraph,
    section,
    table,
)

_GROUPS = {
    0.5: "lowest 50%",
    0.8: "next 30%",
    0.95: "next 15%",
    0.99: "next 4%",
    1: "highest 1%",
}


def forecast_page(view: ForecastView) -> Markup:
    shares = dict.fromkeys(("Predicted, %", "Observed, %"), ".2f")
    caption = "On the last 20% of bars, which the model was not fitted on."
    sections = [
        section(
            "",
            lead(view.takeaway, key=f"{_forecast_of(view)} {AUC_KEY}"),
            facts(view.facts),
            bullets(view.remarks.sentences),
        ),
        section("Probabilities", charts.chart(partial(_draw, view=view), 2.6, caption)),
        section(
            "Alarms",
            paragraph(
                "An alarm is a probability above the threshold. Precision is the share "
                "of alarms that were right, recall the share of anomalies that had "
                "one, and F1 their harmonic mean."
            ),
            table(view.alarm_rows, ALARM_FORMATS),
        ),
        section(
            "Calibration",
            paragraph("How often anomalies came, beside how often they were expected."),
            table(_calibration(view.bars.dropna()), shares),
        ),
    ]
    return page(view.title, sections, subtitle=view.subtitle, badges=view.caveats)


def plot_forecast(view: ForecastView) -> Figure:
    return charts.stacked(
        [("", 3.4, partial(_draw, view=view))], view.title, view.caveats
    )


def _forecast_of(view: ForecastView) -> str:
    target = view.summary["target"]
    return f"The anomaly forecast, {target}, is {MEANINGS[target]}."


def _draw(axes: Axes, view: ForecastView) -> None:
    percent = 100 * view.bars["probability"]
    came = percent[view.bars["anomaly"] == 1]
    charts.line(axes, percent, "Probability", color=BLUE, linewidth=0.7)
    axes.plot(charts.utc_times(came.index), came, "o", color=RED, ms=3, label="Anomaly")
    level = 100 * view.summary["threshold"]
    axes.axhline(level, color=INK, linestyle="--", label="Alarm threshold")
    charts.percent_axis(axes)


def _calibration(bars: pd.DataFrame) -> pd.DataFrame:
    rank = bars["probability"].rank(method="first", pct=True)
    cut = pd.cut(rank, [0, *_GROUPS], labels=list(_GROUPS.values()))
    groups = bars.groupby(cut, observed=True)
    means = 100 * groups.mean().set_axis(["Predicted, %", "Observed, %"], axis=1)
    return means.assign(Bars=groups.size()).rename_axis("Probabilities")
