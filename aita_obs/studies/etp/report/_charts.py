"""The figures of the ETP study. Each is drawn from one of its tables."""

from collections.abc import Iterator, Sequence

import pandas as pd

from aita_obs.features import MOMENTUM_BARS
from aita_obs.predictors import TARGETS
from aita_obs.reporting.document import (
    BLUE,
    GREEN,
    GREY,
    INK,
    RED,
    SILVER,
    Bars,
    Chart,
    HeatMap,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Span,
    compact,
    show,
)
from aita_obs.studies.etp._anomalies import WEEKDAYS
from aita_obs.studies.etp._data import EtpData
from aita_obs.studies.etp.report._summary import main_forecasts

_RANKED = 20


def _groups(
    rows: pd.DataFrame, by: str, index: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each group's name and its rows, which `index` labels."""
    for name, own in rows.groupby(by, sort=False):
        yield str(name), own.set_index(index)


def venues(rows: pd.DataFrame, caption: str) -> Chart:
    shares = rows.set_index("venue")["share_pct"].head(_RANKED)
    bars = Bars("", shares, BLUE, labels=[f"{x:.1f}%" for x in shares])
    return Chart([Panel("Instruments, %", [bars])], caption)


def ranking(rows: pd.DataFrame, caption: str) -> Chart:
    top = rows.dropna(subset="value").head(_RANKED).set_index("instrument")
    bars = []
    for chosen, values in top["value"].groupby(top["selected"]):
        labels = [compact(x, 4) for x in values]
        bars.append(Bars("", values, BLUE if chosen else SILVER, labels=labels))
    return Chart([Panel("Value traded", bars, order=list(top.index))], caption)


def weekly(study: EtpData) -> Iterator[Chart]:
    rows, panels = study.tables["weekly"], []
    for name, own in _groups(rows, "instrument", "week"):
        close = Line("", own["close"], BLUE, shape="circle")
        panels.append(Panel(f"{name}: last close", [close], height=1.8))
        panels += _volume(f"{name}: volume", own.get("volume"))
    yield Chart(panels, "Weeks from Monday.", beside=True)


def intraday(rows: pd.DataFrame, caption: str) -> Chart:
    panels = []
    for name, own in _groups(rows, "instrument", "hour"):
        deviation = Line("", own["std_pct"], BLUE, shape="circle")
        title = f"{name}: standard deviation of returns, %"
        panels.append(Panel(title, [Rule("", 0), deviation], height=1.8))
        panels += _volume(f"{name}: a bar's mean volume", own.get("mean_volume"))
    return Chart(panels, caption, beside=True)


def _volume(title: str, volume: pd.Series | None) -> list[Panel]:
    if volume is None or volume.isna().all():
        return []
    return [Panel(title, [Bars("", volume, SILVER)], height=1.8)]


def tails(rows: pd.DataFrame, caption: str) -> Chart:
    panels = []
    for name, own in _groups(rows, "instrument", "size_pct"):
        fits = own["fitted"].groupby(own["distribution"], sort=False)
        seen = own["empirical"][~own.index.duplicated()]
        marks: list[Mark] = [Line(str(law), fit) for law, fit in fits]
        panels.append(
            Panel(
                name,
                [*marks, Points("sample", seen, INK)],
                index_label="Size of the move, %",
                log_index=True,
                log_values=True,
                lowest=seen.min() / 30,
            )
        )
    return Chart(panels, caption, beside=True)


def matrices(
    rows: pd.DataFrame, by: str, value: str, names: Sequence[str], caption: str
) -> Chart:
    """Return a symmetric heat map of `first` against `second` for each group."""
    names = [x for x in names if x in {*rows["first"], *rows["second"]}]
    panels = []
    for title, own in rows.groupby(by, sort=False):
        half = own.pivot(index="first", columns="second", values=value)
        half = half.reindex(index=names, columns=names)
        panels.append(Panel(str(title), [HeatMap(half.fillna(half.T), reach=1)]))
    return Chart(panels, caption, beside=len(names) < 6)


def episodes(study: EtpData) -> Iterator[Chart]:
    rows, panels = study.tables["episodes"], []
    for target, own in _groups(rows, "target", "offset"):
        values, level = own["value_pct"], own["threshold_pct"]
        marks: list[Mark] = [
            Line("return, or CV's residual, %", values, BLUE),
            Line("threshold", level, GREY, dashed=True),
            Points("anomaly", values[own["anomaly"]], RED),
        ]
        if target == "CV":
            marks.append(Line("threshold", -level, GREY, dashed=True))
        if target == "NR":
            marks.append(Span("", 0.5, study.rules.K + 0.5, RED))
        if target == "MR":
            marks.append(Span("", -MOMENTUM_BARS - 0.5, -0.5, GREEN))
        label = f"Bars from {show(own['time'][0])} UTC"
        title = f"{target} on {own['instrument'][0]}"
        panels.append(Panel(title, marks, height=2.2, index_label=label))
    caption = (
        "The bars around each definition's largest anomaly. Shading marks NR's time "
        "to recover, and the bars of MR's momentum."
    )
    yield Chart(panels, caption, beside=True)


def rates(study: EtpData, by: str) -> Iterator[Chart]:
    """Draw each definition's rate by "hour" or by "weekday"."""
    rows = study.tables["hourly_rates" if by == "hour" else "weekday_rates"]
    panels = []
    for name, own in _groups(rows[rows["target"] != "ANY"], "instrument", by):
        found = {x: own["rate_pct"][own["target"] == x] for x in TARGETS}
        found = {target: values for target, values in found.items() if len(values)}
        if by == "hour":
            lines = [Line(target, values) for target, values in found.items()]
            panels.append(Panel(name, [Rule("", 0), *lines], height=2))
        else:
            dots = [Points(target, values) for target, values in found.items()]
            days = [day for day in WEEKDAYS if day in own.index]
            panels.append(Panel(name, [Rule("", 0), *dots], order=days))
    caption = f"Per cent of labelled bars, by local {by.removeprefix('week')}."
    yield Chart(panels, caption, beside=True)


def aucs(study: EtpData) -> Chart:
    """Return each AUC with its interval, beside that of the best simple rule."""
    rows = main_forecasts(study)
    rows = rows if len(rows) else study.tables["forecasts"]
    few = set(rows.loc[~rows["reliable"], "target"])
    labels = {t: t + "*" * (t in few) for t in TARGETS if t in set(rows["target"])}
    rows, targets = rows.assign(target=rows["target"].map(labels)), [*labels.values()]
    panels = []
    for name, own in _groups(rows, "instrument", "target"):
        marks: list[Mark] = [
            Points(str(model), fits["auc"], low=fits["auc_low"], high=fits["auc_high"])
            for model, fits in own.groupby("classifier", sort=False)
        ]
        simple = own["rule_auc"].groupby(level=0).first()
        marks += [Points("best rule", simple, INK, shape="x"), Rule("", 0.5)]
        panels.append(Panel(name, marks, index_label="AUC", order=targets))
    caption = (
        "One bar ahead, on cumulative features, with 95% block-bootstrap intervals."
    )
    if few:
        caption += " * marks a target with under 30 anomalies in some test."
    return Chart(panels, caption, beside=True)
