"""The document that describes a forecast."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.inference import Foresight
from aita_obs.reporting.document import (
    BLUE,
    INK,
    RED,
    Chart,
    Document,
    Facts,
    Finding,
    Folded,
    Line,
    Mark,
    Panel,
    Paragraph,
    Points,
    Remarks,
    Rule,
    Section,
    Table,
    show,
)

AUC_KEY = (
    "AUC is how often a bar with an anomaly gets a higher probability than one "
    "without: 0.5 is chance, and 1 is perfect. It says nothing of profit."
)
MEANINGS = {
    "POT": "an extreme fall",
    "CV": "a divergence between two listings",
    "NR": "a fall with no recovery",
    "MR": "a fall after a rise",
    "ANY": "an anomaly of any of the four kinds",
}
_ALARM_FORMATS = dict.fromkeys(("threshold", "precision", "recall", "F1"), ".3f")
_BASELINES = {
    "rule_auc": "AUC of the best rule with no fitting",
    "volatility_auc": "AUC of recent volatility alone",
    "condition_auc": "AUC of the momentum condition alone",
    "mirrored_auc": "AUC on the same label for rallies",
}
_GROUPS = {
    0.5: "lowest 50%",
    0.8: "next 30%",
    0.95: "next 15%",
    0.99: "next 4%",
    1: "highest 1%",
}
_ALARMS = (
    "An alarm is a probability above the threshold. Precision is the share of alarms "
    "that were right, recall the share of anomalies that had one, and F1 their "
    "harmonic mean."
)


def describe(
    row: Mapping[str, Any],
    alarms: pd.DataFrame,
    bars: pd.DataFrame,
    source: str,
    notes: Sequence[str],
    leak: Foresight | None,
) -> Document:
    """Describe a forecast's summary, and each test bar's probability and anomaly."""
    first, last = (show(bars.index[at]) for at in (0, -1))
    target, caveats = row["target"], _caveats(row)
    meaning = f"The anomaly forecast, {target}, is {MEANINGS[target]}."
    names = {"f1": "F1", "uses_future": "uses the future"}
    alarms = alarms.rename(columns=names).rename_axis("Alarms chosen on")
    if not row["reliable"]:
        alarms = alarms.rename(index="{} (unreliable)".format)
    finding = takeaway(row)
    if leak:
        finding = (
            f"Suspected look-ahead: {leak}, so what follows holds only if every value "
            f"was known at its bar's close. {finding}"
        )
    return Document(
        title=f"{row['model']} on {source}",
        subtitle=[
            f"{first} to {last} {bars.index.tz}; {row['features']} features, "
            f"{row['mode']}, horizon {row['horizon']}"
        ],
        caveats=caveats,
        blocks=[
            Finding([finding], f"{meaning} {AUC_KEY}"),
            Facts([_facts(row)]),
            Table(alarms, _ALARM_FORMATS),
            Folded("What an alarm is", [Paragraph(_ALARMS)]),
            Remarks(warnings=caveats.values(), notes=notes),
        ],
        details=partial(_details, bars, row["threshold"]),
    )


def takeaway(row: Mapping[str, Any]) -> str:
    """Say whether the forecast beats the strongest rule that needs no fitting."""
    if not row["reliable"] or np.isnan(row["auc_low"]):
        return "The test bars hold too few anomalies to judge the forecast."
    stated = f"The AUC of {row['auc']:.3f}"
    if row["auc_high"] < 0.5:
        return f"{stated} is worse than chance."
    if row["auc_low"] <= 0.5:
        return f"{stated} cannot be told from chance."
    rule = f"a rule that needs no fitting ({row['rule']}), at {row['rule_auc']:.3f}"
    if row["has_skill"]:
        return f"{stated} shows skill: it is clearly above that of {rule}."
    how = "below" if row["gain_high"] < 0 else "not clearly above"
    return f"{stated} shows no skill: it is {how} that of {rule}."


def _facts(row: Mapping[str, Any]) -> dict[str, str]:
    area, low, high = (show(row[key], ".3f") for key in ("auc", "auc_low", "auc_high"))
    gain = f"{row['auc'] - row['rule_auc']:+z.3f}"
    gain_low, gain_high = (show(row[key], "+z.3f") for key in ("gain_low", "gain_high"))
    figures = {
        "AUC, with its 95% interval": f"{area} ({low} to {high})",
        **{
            label: f"{row[key]:.3f}"
            for key, label in _BASELINES.items()
            if not np.isnan(row[key])
        },
        "Gain over the best rule": f"{gain} ({gain_low} to {gain_high})",
        "Average precision": show(row["average_precision"], ".3f"),
    }
    mark = "" if row["reliable"] else " (unreliable)"
    return {
        **{label: figure + mark for label, figure in figures.items()},
        "Anomalies in the test": f"{row['positives']:,} of {row['bars']:,}",
        "Anomalies in training": (
            f"{row['training_positives']:,} of {row['training_bars']:,}"
        ),
    }


def _caveats(row: Mapping[str, Any]) -> dict[str, str]:
    caveats = {}
    if row["simulated"]:
        caveats["simulated"] = "The data is simulated."
    if row["uses_future"] is None:
        caveats["not verified"] = (
            "Look-ahead is not verified: features or probabilities were supplied."
        )
    if not row["reliable"]:
        caveats["unreliable"] = (
            "With under 30 anomalies in the test, these figures are unreliable."
        )
    return caveats


def _details(bars: pd.DataFrame, threshold: float) -> Iterator[Section]:
    yield Section("Probabilities", [probability_chart(bars, threshold)])
    meaning = "How often anomalies came, beside how often they were expected."
    yield Section(
        "Calibration", [Paragraph(meaning), Table(_calibration(bars.dropna()))]
    )


def probability_chart(bars: pd.DataFrame, threshold: float) -> Chart:
    percent = 100 * bars["probability"]
    marks: list[Mark] = [
        Line("Probability", percent, BLUE, width=0.9),
        Points("Anomaly", percent[bars["anomaly"] == 1], RED),
        Rule("Alarm threshold", 100 * threshold, INK, dashed=True),
    ]
    caption = "On the last 20% of bars, which the model was not fitted on."
    return Chart([Panel("Probability, %", marks, height=3)], caption)


def _calibration(bars: pd.DataFrame) -> pd.DataFrame:
    rank = bars["probability"].rank(method="first", pct=True)
    cut = pd.cut(rank, [0, *_GROUPS], labels=list(_GROUPS.values()))
    groups = bars.groupby(cut, observed=True)
    means = 100 * groups.mean().set_axis(["Predicted, %", "Observed, %"], axis=1)
    return means.assign(Bars=groups.size()).rename_axis("Probabilities")
